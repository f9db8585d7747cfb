package tabwire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"unsafe"
)

// errNotSent means that the connection broke before the whole request was written.
var errNotSent = errors.New("the request was not sent")

// connection is one socket: pipelined requests out, replies and notifications in.
type connection struct {
	stream   io.ReadWriteCloser
	requests chan *request
	// ended is closed once nothing more will be read.
	ended   chan struct{}
	waiting sync.Map
}

type request struct {
	frame   []byte
	written chan error
	reply   chan incoming
}

type incoming struct {
	ID     *uint64
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  json.RawMessage
}

// header is a frame's length, in the machine's own byte order.
type header uint32

func (h *header) bytes() []byte {
	return (*[4]byte)(unsafe.Pointer(h))[:]
}

func startConnection(stream io.ReadWriteCloser, notify func(method string, params []byte)) *connection {
	c := &connection{stream: stream, requests: make(chan *request), ended: make(chan struct{})}
	go c.read(notify)
	go c.write()
	return c
}

func (c *connection) isClosed() bool {
	select {
	case <-c.ended:
		return true
	default:
		return false
	}
}

func (c *connection) close() {
	c.stream.Close()
	<-c.ended
}

func (c *connection) exchange(ctx context.Context, id uint64, frame []byte) (json.RawMessage, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &request{frame, make(chan error, 1), make(chan incoming, 1)}
	c.waiting.Store(id, r)
	defer c.waiting.Delete(id)
	select {
	case c.requests <- r:
	case <-c.ended:
		return nil, errNotSent
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case reply := <-r.reply:
		return reply.outcome()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.ended:
	}
	if len(r.reply) > 0 {
		return (<-r.reply).outcome()
	}
	if <-r.written != nil {
		return nil, errNotSent
	}
	return nil, failure(ErrorKindOutcomeUnknown, "The connection to the host was lost during the call: outcome unknown.").
		withHint("the call was not sent again; check the tab's state before you repeat it")
}

// write has a goroutine of its own, so that a caller that gives up cannot cut a frame short.
func (c *connection) write() {
	for {
		select {
		case r := <-c.requests:
			count, err := c.stream.Write(r.frame)
			if count == len(r.frame) {
				err = nil
			}
			r.written <- err
			// Replies that came before the break are still read.
			if err != nil {
				return
			}
		case <-c.ended:
			return
		}
	}
}

func (c *connection) read(notify func(method string, params []byte)) {
	defer close(c.ended)
	defer c.stream.Close()
	reader := bufio.NewReader(c.stream)
	for {
		var length header
		if _, err := io.ReadFull(reader, length.bytes()); err != nil || length > maxMessageBytes {
			return
		}
		body := make([]byte, length)
		if _, err := io.ReadFull(reader, body); err != nil {
			return
		}
		var message incoming
		switch {
		case json.Unmarshal(body, &message) != nil:
		case message.ID != nil:
			if r, isAwaited := c.waiting.LoadAndDelete(*message.ID); isAwaited {
				r.(*request).reply <- message
			}
		case message.Method != "":
			notify(message.Method, message.Params)
		}
	}
}

func (m incoming) outcome() (json.RawMessage, error) {
	if m.Error == nil || string(m.Error) == "null" {
		if m.Result == nil {
			return nil, failure(ErrorKindReply, "The host's reply has neither a result nor an error.")
		}
		return m.Result, nil
	}
	var sent struct {
		Code    int
		Message string
		Data    Error
	}
	sent.Message, sent.Data.Kind = "The host sent an error with no message.", ErrorKindOther
	// What cannot be read keeps its default.
	_ = json.Unmarshal(m.Error, &sent)
	return nil, &Error{Kind: sent.Data.Kind, Message: sent.Message, Hint: sent.Data.Hint, Code: sent.Code}
}

func encodeFrame(id uint64, method string, params []byte) ([]byte, error) {
	name, _ := json.Marshal(method)
	head := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%s,"params":`, id, name)
	size := len(head) + len(params) + len("}")
	if size > maxMessageBytes {
		return nil, failure(ErrorKindLimitExceeded, "The request is larger than the limit of %d MiB.", maxMessageBytes>>20).
			withHint("send the data in parts")
	}
	length := header(size)
	return append(append(append(length.bytes(), head...), params...), '}'), nil
}

func encodeParams(method string, params any) ([]byte, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, failure(ErrorKindInvalidParams, "The params of %s cannot be written as JSON: %v", method, err)
	}
	return encoded, nil
}
