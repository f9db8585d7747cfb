package tabwire

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"sort"
	"strings"
	"time"
)

// The binary waits for a host that is restarting.
const binaryLimit = comebackWindow + 10*time.Second

// choice is where a client is bound. A session's tabs exist in no other profile.
type choice struct {
	SocketPath  string
	InstanceID  string
	SessionNote string
}

// askBinary asks the tabwire binary, which holds the rules, which profile a session belongs in.
// The choice is empty if there is no binary, or no host has named its profile.
func askBinary(ctx context.Context, options Options) (choice, error) {
	args := append([]string{"profiles", "--choose"}, routeFlags(options)...)
	if strings.Contains(strings.Join(args, ""), "\x00") {
		return choice{}, failure(ErrorKindInvalidParams, "An option holds a null character.")
	}
	ctx, cancel := context.WithTimeout(ctx, binaryLimit)
	defer cancel()
	// A refusal exits with 1, and is in the output too.
	output, _ := exec.CommandContext(ctx, program(), args...).Output()
	if ctx.Err() != nil {
		return choice{}, timedOut("`tabwire profiles --choose`", binaryLimit)
	}
	var answer struct {
		choice
		Error *Error
	}
	if json.Unmarshal(output, &answer) != nil {
		return choice{}, nil
	}
	if answer.Error != nil {
		return choice{}, answer.Error
	}
	return answer.choice, nil
}

// routeFlags tells the binary the session, and where to look for its browser.
func routeFlags(options Options) []string {
	args := []string{"--session-id=" + options.SessionID}
	flags := map[string]string{"browser": options.Browser, "profile": options.Profile, "socket-dir": options.SocketDir}
	for name, value := range flags {
		if value != "" {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

// program is the binary that setup has installed, or else the one on the PATH.
func program() string {
	if installed, err := exec.LookPath(filepath.Join(dataFolder(), "bin", "tabwire")); err == nil {
		return installed
	}
	return "tabwire"
}

// chooseAmong decides from the records alone. The choice is empty if there is nothing to choose.
func chooseAmong(connected []hostRecord, options Options) (choice, error) {
	hosts := map[string]choice{}
	var ids []string
	for _, record := range connected {
		id := strings.ToLower(record.InstanceID)
		if _, isListed := hosts[id]; !isListed {
			ids = append(ids, id)
		}
		hosts[id] = choice{SocketPath: record.SocketPath, InstanceID: record.InstanceID}
	}
	sort.Strings(ids)
	refuse := func(kind ErrorKind, reason string) (choice, error) {
		return choice{}, failure(kind, "%s The connected profiles are: %v.", reason, ids).
			withHint("set Profile to one of these ids, or run `tabwire setup` so that names can be used")
	}
	switch named, isConnected := hosts[strings.ToLower(options.Profile)]; {
	case isConnected && options.Browser == "":
		return named, nil
	case options.Browser != "" || options.Profile != "":
		return refuse(ErrorKindNoSuchProfile, "No profile matches.")
	case len(ids) > 1:
		return refuse(ErrorKindSeveralProfiles, "Choose a profile.")
	case len(ids) == 1:
		return hosts[ids[0]], nil
	}
	return choice{}, nil
}

// noteBeginning notes the session's profile for other clients, if this call begins the session.
// A failure does no harm: without a note, the binary asks each host for its sessions.
func (c choice) noteBeginning(method string) {
	for _, opener := range sessionOpeners {
		if opener == method && c.SessionNote != "" {
			note, _ := json.Marshal(Params{"version": 1, "instanceId": c.InstanceID})
			_ = os.WriteFile(c.SessionNote, note, 0o600)
		}
	}
}

// noteEnd removes the note, if this call has ended the session.
func (c choice) noteEnd(method string, params []byte) {
	var finalized struct{ Keep []struct{ Status string } }
	if c.SessionNote == "" || method != "finalizeTabs" || json.Unmarshal(params, &finalized) != nil {
		return
	}
	for _, tab := range finalized.Keep {
		if tab.Status == "handoff" {
			return
		}
	}
	_ = os.Remove(c.SessionNote)
}
