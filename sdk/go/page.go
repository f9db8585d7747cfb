package tabwire

import (
	"context"
	"encoding/json"
)

// Page is the agent loop, in one tab or in the session's current one. An action that could not be
// done returns a result whose OK is false, and no error.
type Page struct {
	client *Client
	scope  Params
}

// Ptr gives an optional argument a value, as in SnapshotArgs{Interactive: Ptr(true)}.
func Ptr[T any](value T) *T {
	return &value
}

func callTool[Result any](ctx context.Context, p Page, method string, args any) (none Result, err error) {
	encoded, err := encodeParams(method, args)
	if err != nil {
		return none, err
	}
	// Raw values keep large numbers exact.
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return none, failure(ErrorKindInvalidParams, "The params of %s cannot be used: %v", method, err)
	}
	params := Params{}
	for name, value := range fields {
		params[name] = value
	}
	return call[Result](ctx, p.client, method, params.with([]Params{p.scope}))
}
