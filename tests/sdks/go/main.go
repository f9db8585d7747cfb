// Carries out the operations of tests/e2e/sdks/driver.rs with the Go SDK.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"tabwire"
)

var (
	browser     *tabwire.Browser
	unsubscribe func()
	sending     sync.Mutex
)

func main() {
	input := json.NewDecoder(os.Stdin)
	for {
		var line []json.RawMessage
		if input.Decode(&line) != nil {
			return
		}
		go answer(line[0], as[string](line[1]), line[2:])
	}
}

func answer(id json.RawMessage, operation string, args []json.RawMessage) {
	result, err := perform(operation, args)
	if err == nil {
		send(tabwire.Params{"id": id, "result": result})
		return
	}
	kind := tabwire.ErrorKind("untyped")
	errors.As(err, &kind)
	send(tabwire.Params{"id": id, "error": tabwire.Params{"kind": kind, "message": err.Error()}})
}

func perform(operation string, args []json.RawMessage) (result any, err error) {
	switch operation {
	case "connect":
		options := as[tabwire.Options](args[0])
		options.Timeout = as[struct{ TimeoutMs time.Duration }](args[0]).TimeoutMs * time.Millisecond
		browser, err = tabwire.ConnectActive(options)
	case "subscribe":
		unsubscribe = browser.Client.OnNotification(func(event tabwire.Notification) { send(event) })
	case "unsubscribe":
		unsubscribe()
	case "request":
		return browser.Client.Request(as[string](args[0]), as[tabwire.Params](args[1]))
	case "bridge":
		var values []any
		for _, pair := range as[[][2]json.RawMessage](args[1]) {
			values = append(values, pair[1])
		}
		if options := as[tabwire.Params](args[2]); len(options) > 0 {
			values = append(values, options)
		}
		return invoke(browser.Client, as[string](args[0]), values...)
	case "page":
		page := browser.Page
		if id := as[*int](args[0]); id != nil {
			page = browser.Tab(*id).Page
		}
		return invoke(page, as[string](args[1]), context.Background(), args[2])
	case "newTab":
		tab, err := browser.NewTab()
		if err != nil {
			return nil, err
		}
		return tab.ID, nil
	case "innerText":
		locator := browser.Tab(as[int](args[0])).Locator(as[string](args[1]))
		return locator.InnerText(as[time.Duration](args[2]) * time.Millisecond)
	case "tab":
		return useTab(browser.Tab(as[int](args[0])), as[string](args[1]), args[2:])
	case "routine":
		run := browser.Client.RunRoutine
		if as[bool](args[2]) {
			run = browser.Client.DryRunRoutine
		}
		return run(as[string](args[0]), as[map[string]string](args[1]))
	case "finish":
		err = browser.Finish()
	case "close":
		err = browser.Close()
	default:
		panic(operation)
	}
	return nil, err
}

func useTab(tab *tabwire.Tab, helper string, args []json.RawMessage) (any, error) {
	switch helper {
	case "goto":
		return tab.Goto(as[string](args[0]), tabwire.GotoOptions{})
	case "evaluate":
		return tab.Evaluate(as[string](args[0]))
	case "close":
		return nil, tab.Close()
	}
	return invoke(tab, helper)
}

// invoke calls a method by its name on the wire. Raw JSON becomes the parameter's own type.
func invoke(owner any, name string, args ...any) (any, error) {
	receiver := reflect.ValueOf(owner)
	var method reflect.Value
	for index := 0; index < receiver.NumMethod(); index++ {
		if strings.EqualFold(receiver.Type().Method(index).Name, strings.ReplaceAll(name, "_", "")) {
			method = receiver.Method(index)
		}
	}
	var values []reflect.Value
	for index, arg := range args {
		value := reflect.ValueOf(arg)
		if raw, isRaw := arg.(json.RawMessage); isRaw {
			value = reflect.New(method.Type().In(index)).Elem()
			must(json.Unmarshal(raw, value.Addr().Interface()))
		}
		values = append(values, value)
	}
	results := method.Call(values)
	err, _ := results[1].Interface().(error)
	return results[0].Interface(), err
}

func send(message any) {
	sending.Lock()
	defer sending.Unlock()
	must(json.NewEncoder(os.Stdout).Encode(message))
}

func as[T any](raw json.RawMessage) (value T) {
	must(json.Unmarshal(raw, &value))
	return value
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
