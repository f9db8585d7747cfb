package tabwire

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	sharedFolder   = "/tmp/open-browser-use"
	maxRecordBytes = 64 * 1024
	comebackWindow = comebackWindowMs * time.Millisecond

	othersWrite  fs.FileMode = 0o022
	othersAccess fs.FileMode = 0o077

	// On Windows, access lists take the place of owners and modes.
	hasOwners = runtime.GOOS != "windows"
)

// hostRecord is what a host says about itself. The record outlives it for a moment.
type hostRecord struct {
	SocketPath     string
	InstanceID     string
	BrowserPID     int
	isExpectedBack bool
}

func dataFolder() string {
	if chosen := os.Getenv("TABWIRE_HOME"); chosen != "" {
		return absolute(chosen)
	}
	root, fallback := os.Getenv("XDG_DATA_HOME"), ".local/share"
	switch runtime.GOOS {
	case "windows":
		root, fallback = os.Getenv("LOCALAPPDATA"), "AppData/Local"
	case "darwin":
		root, fallback = "", "Library/Application Support"
	}
	if !filepath.IsAbs(root) {
		root = inHome(fallback)
	}
	return filepath.Join(root, "tabwire")
}

// socketFolders returns the folders in which hosts may be sought.
func socketFolders(chosen string) ([]string, error) {
	if chosen == "" {
		chosen = os.Getenv("TABWIRE_SOCKET_DIR")
	}
	if chosen != "" {
		// This drops a trailing slash, through which a symlink would pass for a folder.
		folder := absolute(chosen)
		_, err := os.Lstat(folder)
		if flaw := folderFlaw(folder, othersWrite); flaw != "" && !os.IsNotExist(err) {
			return nil, noBrowser("the socket folder %s %s, so it is not used", folder, flaw)
		}
		return []string{folder}, nil
	}
	var folders []string
	if hasOwners && folderFlaw(sharedFolder, othersAccess) == "" {
		folders = append(folders, sharedFolder)
	}
	homes := []string{dataFolder()}
	// A Snap or a Flatpak has a /tmp of its own.
	for _, snap := range entries(inHome("snap")) {
		homes = append(homes, filepath.Join(snap, "common/tabwire"))
	}
	for _, app := range entries(inHome(".var/app")) {
		homes = append(homes, filepath.Join(app, "data/tabwire"))
	}
	for _, home := range homes {
		if folder := filepath.Join(home, "run"); folderFlaw(folder, othersWrite) == "" {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}

// folderFlaw says why someone else could have put a socket there, or nothing.
func folderFlaw(folder string, forbidden fs.FileMode) string {
	found, err := os.Lstat(folder)
	switch {
	case err != nil:
		return fmt.Sprintf("cannot be read (%v)", err)
	case found.Mode()&fs.ModeSymlink != 0:
		return "is a symlink"
	case !found.IsDir():
		return "is not a folder"
	case !isMine(found):
		return "belongs to another user"
	case hasOwners && found.Mode()&forbidden != 0:
		return "can be written by other users"
	}
	return ""
}

// hostRecords returns the records that name a profile.
func hostRecords(folders []string) (records []hostRecord) {
	for _, folder := range folders {
		for _, file := range entries(folder) {
			if filepath.Ext(file) != ".host" {
				continue
			}
			if record := readRecord(file); record.SocketPath != "" && record.InstanceID != "" {
				records = append(records, record)
			}
		}
	}
	return records
}

// readRecord also reads active.json. An unreadable record is empty.
func readRecord(file string) (record hostRecord) {
	found, err := os.Stat(file)
	if err != nil || !found.Mode().IsRegular() || found.Size() > maxRecordBytes {
		return hostRecord{}
	}
	if content, err := os.ReadFile(file); err != nil || json.Unmarshal(content, &record) != nil {
		return hostRecord{}
	}
	record.isExpectedBack = time.Since(found.ModTime()) < comebackWindow && isRunning(record.BrowserPID)
	return record
}

func entries(folder string) (paths []string) {
	found, _ := os.ReadDir(folder)
	for _, entry := range found {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	return paths
}

// inHome never gives a relative path, through which the working folder could supply the binary.
func inHome(relative string) string {
	home, _ := os.UserHomeDir()
	if !filepath.IsAbs(home) {
		home = os.DevNull
	}
	return filepath.Join(home, relative)
}

func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
