package tabwire

import (
	"fmt"
	"time"
)

// Error says why a call failed. errors.Is(err, ErrorKindTimeout) tests its kind.
type Error struct {
	// Kind is the stable cause.
	Kind ErrorKind
	// Message says what went wrong.
	Message string
	// Hint says what to do about it, where the message does not.
	Hint string
	// Code is JSON-RPC's code, or 0 if the host sent none.
	Code int
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return fmt.Sprintf("%s (%s)", e.Message, e.Hint)
}

// Unwrap returns the kind.
func (e *Error) Unwrap() error {
	return e.Kind
}

func (kind ErrorKind) Error() string {
	return string(kind)
}

func failure(kind ErrorKind, format string, values ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, values...)}
}

func (e *Error) withHint(hint string) *Error {
	e.Hint = hint
	return e
}

func timedOut(what string, after time.Duration) *Error {
	return failure(ErrorKindTimeout, "Timed out after %v waiting for %s.", after, what)
}

func noBrowser(format string, values ...any) *Error {
	return failure(ErrorKindNoBrowser, "No browser is connected: %s.", fmt.Sprintf(format, values...)).
		withHint("start your browser, or run `tabwire doctor` to see why")
}
