package tabwire

import (
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

var (
	kernel32            = syscall.NewLazyDLL("kernel32.dll")
	createEvent         = kernel32.NewProc("CreateEventW")
	getOverlappedResult = kernel32.NewProc("GetOverlappedResult")
	waitNamedPipe       = kernel32.NewProc("WaitNamedPipeW")
)

const (
	errorPipeBusy = syscall.Errno(231)
	busyTimeout   = 5 * time.Second
)

// pipe is a named pipe in overlapped mode. In an os.File, a waiting read would hold up every write.
type pipe struct {
	handle syscall.Handle
	// starting keeps a transfer from starting while the handle is being closed.
	starting sync.Mutex
	isClosed bool
	// transfers are on the heap, because Windows writes to them after the call has returned.
	transfers [2]syscall.Overlapped
}

func dial(path string) (io.ReadWriteCloser, error) {
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	const access = syscall.GENERIC_READ | syscall.GENERIC_WRITE
	deadline := time.Now().Add(busyTimeout)
	for {
		handle, err := syscall.CreateFile(name, access, 0, nil, syscall.OPEN_EXISTING, syscall.FILE_FLAG_OVERLAPPED, 0)
		if err == nil {
			return &pipe{handle: handle}, nil
		}
		if err != errorPipeBusy || time.Now().After(deadline) {
			return nil, err
		}
		// A pipe has no backlog: it is busy from one client's arrival until the host accepts again.
		_, _, _ = waitNamedPipe.Call(uintptr(unsafe.Pointer(name)), uintptr(retryInterval.Milliseconds()))
	}
}

func (p *pipe) Read(buffer []byte) (int, error) {
	return p.transfer(syscall.ReadFile, buffer, &p.transfers[0])
}

func (p *pipe) Write(buffer []byte) (int, error) {
	return p.transfer(syscall.WriteFile, buffer, &p.transfers[1])
}

func (p *pipe) Close() error {
	p.starting.Lock()
	defer p.starting.Unlock()
	if p.isClosed {
		return nil
	}
	p.isClosed = true
	_ = syscall.CancelIoEx(p.handle, nil)
	return syscall.CloseHandle(p.handle)
}

type pipeOperation = func(syscall.Handle, []byte, *uint32, *syscall.Overlapped) error

func (p *pipe) transfer(start pipeOperation, buffer []byte, state *syscall.Overlapped) (int, error) {
	event, _, err := createEvent.Call(0, 1, 0, 0)
	if event == 0 {
		return 0, err
	}
	defer syscall.CloseHandle(syscall.Handle(event))
	*state = syscall.Overlapped{HEvent: syscall.Handle(event)}
	var count uint32
	p.starting.Lock()
	if err = os.ErrClosed; !p.isClosed {
		err = start(p.handle, buffer, &count, state)
	}
	p.starting.Unlock()
	if err != nil && err != syscall.ERROR_IO_PENDING {
		return 0, err
	}
	isDone, _, err := getOverlappedResult.Call(
		uintptr(p.handle), uintptr(unsafe.Pointer(state)), uintptr(unsafe.Pointer(&count)), 1)
	if isDone == 0 {
		return int(count), err
	}
	return int(count), nil
}

// The access lists of the data folder and of the pipe take the place of this check.
func isMine(fs.FileInfo) bool {
	return true
}

// Chrome starts hosts through cmd.exe, so a host does not know its browser.
func isRunning(int) bool {
	return false
}
