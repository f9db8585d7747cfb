package tabwire

import "sync"

// replay holds the calls whose effect a new host or browser lacks, in the order in which they first came.
type replay struct {
	mutex sync.Mutex
	calls []replayedCall
}

type replayedCall struct {
	key, method string
	params      []byte
}

// note takes any call that has succeeded. Settings replace each other, and limits add up.
func (r *replay) note(method string, params Params, encoded []byte) {
	for _, replayed := range replayedOnReconnect {
		if method == replayed {
			r.put(replayedCall{method, method, encoded})
		}
	}
	if method == "restrictSession" {
		kept := Params{}.with([]Params{params})
		for _, key := range countedRestrictions {
			delete(kept, key)
		}
		// They have been encoded once.
		encoded, _ = encodeParams(method, kept)
		r.put(replayedCall{string(encoded), method, encoded})
	}
}

func (r *replay) put(call replayedCall) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for index, other := range r.calls {
		if other.key == call.key {
			r.calls[index] = call
			return
		}
	}
	r.calls = append(r.calls, call)
}

func (r *replay) all() []replayedCall {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return append([]replayedCall(nil), r.calls...)
}
