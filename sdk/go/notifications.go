package tabwire

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
)

const queuedNotifications = 1024

// Notification is a message about the session, such as onCDPEvent or onDownloadChange.
type Notification struct {
	Method string `json:"method"`
	Params Params `json:"params"`
}

// subscribers is the set of a client's mailboxes.
type subscribers struct {
	mailboxes sync.Map
}

// mailbox keeps a slow handler from holding up replies. It loses its oldest notifications instead.
type mailbox struct {
	queue   chan unparsed
	dropped atomic.Int64
}

type unparsed struct {
	method string
	params []byte
}

func (s *subscribers) add(lifetime context.Context, handler func(Notification)) (unsubscribe func()) {
	ctx, cancel := context.WithCancel(lifetime)
	box := &mailbox{queue: make(chan unparsed, queuedNotifications)}
	s.mailboxes.Store(box, nil)
	go box.deliver(ctx, handler)
	return func() {
		s.mailboxes.Delete(box)
		cancel()
	}
}

func (s *subscribers) isEmpty() bool {
	isEmpty := true
	s.mailboxes.Range(func(_, _ any) bool {
		isEmpty = false
		return false
	})
	return isEmpty
}

func (s *subscribers) notify(method string, params []byte) {
	s.mailboxes.Range(func(box, _ any) bool {
		box.(*mailbox).put(unparsed{method, params})
		return true
	})
}

func (m *mailbox) put(message unparsed) {
	for {
		select {
		case m.queue <- message:
			return
		default:
		}
		select {
		case <-m.queue:
			m.dropped.Add(1)
		default:
		}
	}
}

func (m *mailbox) deliver(ctx context.Context, handler func(Notification)) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case message := <-m.queue:
			if count := m.dropped.Swap(0); count > 0 {
				handler(Notification{"onEventsDropped", Params{"count": float64(count)}})
			}
			params := Params{}
			// Params that are no object are read as an empty one.
			_ = json.Unmarshal(message.params, &params)
			handler(Notification{message.method, params})
		}
	}
}
