//go:build unix

package tabwire

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

func dial(path string) (io.ReadWriteCloser, error) {
	found, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !isMine(found) {
		return nil, errors.New("it belongs to another user")
	}
	return net.Dial("unix", path)
}

func isMine(found fs.FileInfo) bool {
	details, ok := found.Sys().(*syscall.Stat_t)
	return ok && int(details.Uid) == os.Geteuid()
}

func isRunning(pid int) bool {
	if pid <= 0 || syscall.Kill(pid, 0) != nil {
		return false
	}
	// Until its parent collects it, a process that has ended still answers a signal.
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat := string(content)
	return !strings.HasPrefix(stat[strings.LastIndex(stat, ")")+1:], " Z")
}
