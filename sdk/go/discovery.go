package tabwire

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"syscall"
	"time"
)

const retryInterval = 25 * time.Millisecond

// finder finds a host, and finds the same profile's next host when that one has gone.
type finder struct {
	options Options
	bound   choice
}

// connect fails at once, unless the browser runs and is about to start a new host.
func (f *finder) connect(ctx context.Context) (io.ReadWriteCloser, error) {
	chosen, err := f.choose(ctx)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	for {
		seen := f.records()
		chosen.learnInstance(seen)
		paths, isComing := []string{chosen.SocketPath}, false
		for _, record := range seen {
			if record.InstanceID == chosen.InstanceID {
				paths = append(paths, record.SocketPath)
				isComing = isComing || record.isExpectedBack
			}
		}
		for _, path := range paths {
			if stream, err := openSocket(path); stream != nil || err != nil {
				f.bound, f.bound.SocketPath = chosen, path
				return stream, err
			}
		}
		// A new host names its profile and then removes the old record, so a look that falls
		// between the two finds neither.
		isComing = isComing || !reflect.DeepEqual(f.records(), seen)
		waited := time.Since(start)
		if isComing && waited < comebackWindow && waited < f.options.Timeout && pause(ctx, retryInterval) {
			continue
		}
		if chosen.InstanceID == "" {
			return nil, noBrowser("nothing listens at %s", chosen.SocketPath)
		}
		return nil, noBrowser("the profile %s has no tabwire host", chosen.InstanceID)
	}
}

// confirm learns the profile of a host that had not yet met its extension when it was found.
func (f *finder) confirm() choice {
	if f.bound.InstanceID == "" {
		f.bound.learnInstance(f.records())
	}
	return f.bound
}

func (f *finder) choose(ctx context.Context) (choice, error) {
	if f.bound.SocketPath != "" {
		return f.bound, nil
	}
	if f.options.SocketPath != "" {
		return choice{SocketPath: absolute(f.options.SocketPath)}, nil
	}
	folders, err := socketFolders(f.options.SocketDir)
	if err != nil {
		return choice{}, err
	}
	if chosen, err := askBinary(ctx, f.options); chosen.SocketPath != "" || err != nil {
		return chosen, err
	}
	var connected []hostRecord
	for _, record := range hostRecords(folders) {
		if record.isExpectedBack || isLive(record.SocketPath) {
			connected = append(connected, record)
		}
	}
	if chosen, err := chooseAmong(connected, f.options); chosen.SocketPath != "" || err != nil {
		return chosen, err
	}
	for _, folder := range folders {
		if path := readRecord(filepath.Join(folder, "active.json")).SocketPath; isLive(path) {
			return choice{SocketPath: path}, nil
		}
	}
	if len(folders) == 0 {
		return choice{}, noBrowser("no host has run yet")
	}
	return choice{}, noBrowser("no tabwire host is in %s", folders[0])
}

func (f *finder) records() []hostRecord {
	if f.options.SocketPath == "" {
		// A folder that can no longer be trusted has no records.
		folders, _ := socketFolders(f.options.SocketDir)
		return hostRecords(folders)
	}
	// A named socket is used wherever it is. Its successor is sought only in a trusted folder.
	if parent := filepath.Dir(absolute(f.options.SocketPath)); folderFlaw(parent, othersWrite) == "" {
		return hostRecords([]string{parent})
	}
	return nil
}

func (c *choice) learnInstance(records []hostRecord) {
	for _, record := range records {
		if c.InstanceID == "" && record.SocketPath == c.SocketPath {
			c.InstanceID = record.InstanceID
		}
	}
}

// openSocket returns neither a stream nor an error if nothing listens there.
func openSocket(path string) (io.ReadWriteCloser, error) {
	stream, err := dial(path)
	switch {
	case err == nil:
		return stream, nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET):
		return nil, nil
	}
	return nil, failure(ErrorKindConnect, "Cannot connect to %s: %v.", path, err).
		withHint("run `tabwire doctor` to see why")
}

// isLive also counts a socket that cannot be used, so that connecting to it names the cause.
func isLive(path string) bool {
	stream, err := openSocket(path)
	if stream != nil {
		stream.Close()
	}
	return stream != nil || err != nil
}

// pause returns false if ctx ends first.
func pause(ctx context.Context, duration time.Duration) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
