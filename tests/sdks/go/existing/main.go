// What people's Open Browser Use programs do, with only the import changed.
package main

import (
	"fmt"
	"log"
	"os"
	"time"

	obu "tabwire"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func highLevel(url string) {
	browser := must(obu.ConnectActive(obu.Options{SessionID: "go-high", Timeout: time.Minute}))
	defer browser.Close()
	must(browser.Client.NameSession("Issue scan"))
	tab := must(browser.NewTab())
	must(tab.Goto(url, obu.GotoOptions{WaitUntil: obu.LoadStateDOMContentLoaded, Timeout: time.Minute}))
	fmt.Println(must(tab.Title()))
	must(browser.Client.FinalizeTabs(nil))
}

func lowLevel(url, socket string) {
	client := obu.NewClient(obu.Options{SocketPath: socket, SessionID: "go-low"})
	defer client.Close()
	id := int(must(client.CreateTab()).(map[string]any)["id"].(float64))
	must(client.ExecuteCDP(id, "Page.navigate", obu.Params{"url": url}))
	reply := must(client.ExecuteCDP(id, "Runtime.evaluate", obu.Params{"expression": "location.href"}))
	fmt.Println(reply.(map[string]any)["result"].(map[string]any)["value"])
	must(client.FinalizeTabs(nil))
}

func main() {
	highLevel(os.Args[1])
	lowLevel(os.Args[1], os.Args[2])
}
