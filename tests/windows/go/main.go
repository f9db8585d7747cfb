// Connects many clients of the Go SDK at the same moment, which finds the pipe busy.
package main

import (
	"fmt"
	"log"

	"tabwire"
)

const clients = 32

func main() {
	outcomes := make(chan error)
	for i := 0; i < clients; i++ {
		go func() { outcomes <- ping() }()
	}
	for i := 0; i < clients; i++ {
		if err := <-outcomes; err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(clients, "answers")
}

func ping() error {
	browser, err := tabwire.Connect(tabwire.Options{})
	if err != nil {
		return err
	}
	defer browser.Close()
	_, err = browser.Client.Ping()
	return err
}
