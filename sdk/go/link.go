package tabwire

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	connectAttempts = 8
	greetingTime    = 5 * time.Second
	resumeInterval  = 250 * time.Millisecond
)

// link is one session's connection to its host, which reconnects by itself.
type link struct {
	options Options
	scope   Params
	lastID  atomic.Uint64
	// lifetime ends when the client is closed.
	lifetime context.Context
	end      context.CancelFunc
	// finder belongs to the one attempt that runs.
	finder      finder
	subscribers subscribers
	replay      replay

	mutex      sync.Mutex
	current    *boundConnection
	connecting *attempt
}

type boundConnection struct {
	*connection
	choice choice
}

// attempt is shared by all callers that wait for a host.
type attempt struct {
	done       chan struct{}
	connection *boundConnection
	err        error
}

func newLink(options Options) *link {
	l := &link{options: options, finder: finder{options: options}}
	l.scope = Params{"session_id": options.SessionID, "turn_id": uniqueID()}
	l.lifetime, l.end = context.WithCancel(context.Background())
	return l
}

func (l *link) request(ctx context.Context, method string, given Params) (json.RawMessage, error) {
	params := Params{}.with([]Params{given, l.scope})
	// Tools have defaults of their own.
	if params["timeoutMs"] == nil && !strings.HasPrefix(method, toolPrefix) {
		params["timeoutMs"] = millis(l.options.Timeout)
	}
	encoded, err := encodeParams(method, params)
	if err != nil {
		return nil, err
	}
	id := l.lastID.Add(1)
	frame, err := encodeFrame(id, method, encoded)
	if err != nil {
		return nil, err
	}
	connection, err := l.connection(ctx)
	if err != nil {
		return nil, err
	}
	var chosen choice
	isOwnSession := params["session_id"] == l.options.SessionID
	if isOwnSession {
		chosen = connection.choice
	}
	chosen.noteBeginning(method)
	// The wait for a host has its own limit, so the call's time starts after it.
	wait := replyWait(method, encoded, l.options.Timeout)
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	result, err := l.exchange(limited, id, frame)
	if err == nil {
		chosen.noteEnd(method, encoded)
		if isOwnSession {
			l.replay.note(method, params, encoded)
		}
	} else if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = timedOut("the reply to "+method, wait)
	}
	return result, err
}

func (l *link) exchange(ctx context.Context, id uint64, frame []byte) (json.RawMessage, error) {
	for {
		connection, err := l.connection(ctx)
		if err != nil {
			return nil, err
		}
		if result, err := connection.exchange(ctx, id, frame); err != errNotSent {
			return result, err
		}
	}
}

func (l *link) connection(ctx context.Context) (*boundConnection, error) {
	l.mutex.Lock()
	current := l.current
	if l.lifetime.Err() == nil && current != nil && !current.isClosed() {
		l.mutex.Unlock()
		return current, nil
	}
	if l.lifetime.Err() == nil && l.connecting == nil {
		l.connecting = &attempt{done: make(chan struct{})}
		go l.run(l.connecting)
	}
	shared := l.connecting
	l.mutex.Unlock()
	if shared != nil {
		select {
		case <-shared.done:
		case <-l.lifetime.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if l.lifetime.Err() != nil {
		return nil, failure(ErrorKindClosed, "The client has been closed.")
	}
	return shared.connection, shared.err
}

func (l *link) run(shared *attempt) {
	defer close(shared.done)
	shared.connection, shared.err = l.connect()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.connecting = nil
	if shared.err != nil {
		return
	}
	if l.current != nil {
		l.subscribers.notify("onReconnected", nil)
	}
	l.current = shared.connection
	go l.watch(shared.connection)
}

func (l *link) connect() (*boundConnection, error) {
	for tries := 0; tries < connectAttempts && l.lifetime.Err() == nil; tries++ {
		stream, err := l.finder.connect(l.lifetime)
		if err != nil {
			return nil, err
		}
		connection := startConnection(stream, l.subscribers.notify)
		if l.greet(connection) {
			if err := l.restore(connection); err != nil {
				connection.close()
				return nil, err
			}
			return &boundConnection{connection, l.finder.confirm()}, nil
		}
		connection.close()
	}
	return nil, noBrowser("the host keeps closing the connection")
}

// greet sends a ping. A dying host still accepts for a moment, so no call is risked before that is
// back. The ping also names the session, which makes its notifications flow.
func (l *link) greet(connection *connection) bool {
	wait := greetingTime
	if l.options.Timeout < wait {
		wait = l.options.Timeout
	}
	ctx, cancel := context.WithTimeout(l.lifetime, wait)
	defer cancel()
	id := l.lastID.Add(1)
	// Two strings can always be encoded.
	scope, _ := encodeParams("ping", l.scope)
	frame, _ := encodeFrame(id, "ping", scope)
	_, err := connection.exchange(ctx, id, frame)
	return err != errNotSent && !errors.Is(err, ErrorKindOutcomeUnknown)
}

// restore comes before any other call. A new host knows nothing of the session's secrets, and would
// send them unmasked.
func (l *link) restore(connection *connection) error {
	ctx, cancel := context.WithTimeout(l.lifetime, l.options.Timeout)
	defer cancel()
	for _, call := range l.replay.all() {
		id := l.lastID.Add(1)
		// It has been sent once, so it fits into a frame.
		frame, _ := encodeFrame(id, call.method, call.params)
		if _, err := connection.exchange(ctx, id, frame); err == errNotSent || ctx.Err() != nil {
			return noBrowser("the host did not take " + call.method + " again")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// watch ends a connection with the client. If the connection ends first and there are handlers,
// it reconnects without a call, so that notifications go on.
func (l *link) watch(connection *boundConnection) {
	select {
	case <-l.lifetime.Done():
		connection.close()
	case <-connection.ended:
	}
	for pause(l.lifetime, resumeInterval) && l.latest() == connection {
		if !l.subscribers.isEmpty() {
			_, _ = l.connection(l.lifetime)
		}
	}
}

func (l *link) latest() *boundConnection {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.current
}

func (l *link) isInUse() bool {
	return l.latest() != nil && l.lifetime.Err() == nil
}

func (l *link) close() {
	l.end()
	if connection := l.latest(); connection != nil {
		connection.close()
	}
}
