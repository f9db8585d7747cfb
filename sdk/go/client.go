// Package tabwire works in the Chrome that the user is signed in to, through a running tabwire
// host. It finds the host and makes typed calls. It must not know how pages are read.
package tabwire

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// Options says how to connect. The zero value is ready to use.
type Options struct {
	// SocketPath is a socket to connect to instead of looking for one.
	SocketPath string
	// SocketDir is the only folder in which to look for hosts.
	SocketDir string
	// Browser chooses a browser, such as "chrome".
	Browser string
	// Profile chooses a profile, such as "Work".
	Profile string
	// SessionID names the task. The default is a new id.
	SessionID string
	// Timeout limits a call, or a wait for a page. The default is ten seconds.
	Timeout time.Duration
}

// Params is a JSON object.
type Params map[string]any

// Client calls methods in one session. It connects at the first call, and goroutines may share it.
//
// When the host restarts, it reconnects to the same profile. A call that was in flight fails with
// ErrorKindOutcomeUnknown, and is not sent again.
type Client struct {
	link *link
}

// NewClient returns a client that has not connected yet.
func NewClient(options Options) *Client {
	if options.SessionID == "" {
		options.SessionID = "tabwire-" + uniqueID()
	}
	options.Timeout = orDefault(options.Timeout, 10*time.Second)
	return &Client{newLink(options)}
}

// SessionID is the session that the client works in.
func (c *Client) SessionID() string {
	return c.link.options.SessionID
}

// Connect connects now. With no browser running, it fails at once.
func (c *Client) Connect() error {
	_, err := c.link.connection(context.Background())
	return err
}

// Request calls any method. session_id and turn_id are added to params unless they are there.
func (c *Client) Request(method string, params Params) (any, error) {
	return c.RequestContext(context.Background(), method, params)
}

// RequestContext is Request with a way to stop waiting. A call that was sent may still take effect.
func (c *Client) RequestContext(ctx context.Context, method string, params Params) (any, error) {
	return call[any](ctx, c, method, params)
}

// ExecuteCDP sends a CDP command to a tab, and returns its result. Options: timeoutMs.
func (c *Client) ExecuteCDP(tabID int, method string, params Params, options ...Params) (any, error) {
	return c.Request("executeCdp", cdpParams(tabID, method, params).with(options))
}

// OnNotification calls handler for each notification, in order, on a goroutine of its own.
func (c *Client) OnNotification(handler func(Notification)) (unsubscribe func()) {
	return c.link.subscribers.add(c.link.lifetime, handler)
}

// Finish closes the session's tabs, gives back claimed ones, and disconnects. Tabs that were
// handed off or delivered stay open.
func (c *Client) Finish() error {
	defer c.Close()
	if !c.link.isInUse() {
		return nil
	}
	sessions, err := call[[]struct {
		ID   string
		Tabs []struct {
			ID        int
			HandedOff bool
		}
	}](context.Background(), c, "listSessions", nil)
	if err != nil {
		return err
	}
	var keep []Params
	for _, session := range sessions {
		for _, tab := range session.Tabs {
			if session.ID == c.SessionID() && tab.HandedOff {
				keep = append(keep, Params{"tabId": tab.ID, "status": "handoff"})
			}
		}
	}
	_, err = c.FinalizeTabs(keep)
	return err
}

// Close disconnects, and leaves the tabs open. It always returns nil.
func (c *Client) Close() error {
	c.link.close()
	return nil
}

func call[Result any](ctx context.Context, c *Client, method string, params Params) (Result, error) {
	var result, none Result
	reply, err := c.link.request(ctx, method, params)
	if err != nil {
		return none, err
	}
	if err := json.Unmarshal(reply, &result); err != nil {
		return none, failure(ErrorKindReply, "The reply to %s cannot be read: %v", method, err)
	}
	return result, nil
}

func cdpParams(tabID int, method string, params Params) Params {
	return Params{"target": Params{"tabId": tabID}, "method": method, "commandParams": params}
}

// with adds each entry of others whose key p lacks, and returns p.
func (p Params) with(others []Params) Params {
	for _, other := range others {
		for key, value := range other {
			if _, isSet := p[key]; !isSet {
				p[key] = value
			}
		}
	}
	return p
}

func orDefault(timeout, fallback time.Duration) time.Duration {
	if timeout > 0 {
		return timeout
	}
	return fallback
}

func uniqueID() string {
	var random [16]byte
	if _, err := rand.Read(random[:]); err != nil {
		return fmt.Sprintf("%d-%d", os.Getpid(), time.Now().UnixNano())
	}
	return fmt.Sprintf("%x", random)
}
