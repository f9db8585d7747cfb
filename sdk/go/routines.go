package tabwire

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"strings"
)

// RoutineOutcome is what a routine has given.
type RoutineOutcome struct {
	// Outputs holds what it read, and the paths of what it saved.
	Outputs map[string]any `json:"outputs"`
	// WouldSend holds a dry run's first writes, which were not sent.
	WouldSend []Write `json:"wouldSend"`
	// MayHaveSent tells whether it may have changed anything.
	MayHaveSent bool `json:"mayHaveSent"`
	// Warnings says what else happened.
	Warnings []string `json:"warnings"`
}

// RunRoutine runs a routine in this session, through the tabwire binary. If it stops after it may
// have sent something, the error's kind is ErrorKindOutcomeUnknown.
func (c *Client) RunRoutine(name string, inputs map[string]string) (RoutineOutcome, error) {
	return c.runRoutine(name, inputs)
}

// DryRunRoutine does a routine's steps up to its first write, and sends nothing.
func (c *Client) DryRunRoutine(name string, inputs map[string]string) (RoutineOutcome, error) {
	return c.runRoutine(name, inputs, "--dry-run")
}

func (c *Client) runRoutine(name string, inputs map[string]string, flags ...string) (RoutineOutcome, error) {
	args := append([]string{"routine", "run", "--json"}, flags...)
	args = append(args, routeFlags(c.link.options)...)
	if socket := c.link.options.SocketPath; socket != "" {
		args = append(args, "--socket="+socket)
	}
	for key, value := range inputs {
		args = append(args, "--set="+key+"="+value)
	}
	var complaint bytes.Buffer
	command := exec.Command(program(), append(args, "--", name)...)
	command.Stderr = &complaint
	output, err := command.Output()
	var outcome RoutineOutcome
	// A refusal before the run prints nothing.
	_ = json.Unmarshal(output, &outcome)
	if err == nil {
		return outcome, nil
	}
	if command.ProcessState == nil {
		return outcome, failure(ErrorKindUnsupported, "The tabwire binary cannot be started: %v", err)
	}
	kind := ErrorKindOther
	if command.ProcessState.ExitCode() != 1 || outcome.MayHaveSent {
		kind = ErrorKindOutcomeUnknown
	}
	lines := strings.Split(strings.TrimSpace(err.Error()+"\n"+complaint.String()), "\n")
	return outcome, failure(kind, "%s", lines[len(lines)-1])
}
