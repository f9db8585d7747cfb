// What is particular to Go. tests/e2e/sdks holds what all SDKs share.

package tabwire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestTheWaitOutlastsTheHosts(t *testing.T) {
	var rows []struct {
		Method string
		Params json.RawMessage
		WaitMs int64
	}
	table, _ := os.ReadFile("../../tests/sdks/waits.json")
	if err := json.Unmarshal(table, &rows); err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if wait := replyWait(row.Method, row.Params, 10*time.Second); wait.Milliseconds() != row.WaitMs {
			t.Errorf("%s %s waits %v", row.Method, row.Params, wait)
		}
	}
}

func TestBadInputIsRefusedBeforeConnecting(t *testing.T) {
	client := NewClient(Options{SocketPath: filepath.Join(t.TempDir(), "nothing.sock")})
	defer client.Close()
	for _, value := range []any{math.NaN(), make(chan int)} {
		if _, err := client.Request("ping", Params{"x": value}); !errors.Is(err, ErrorKindInvalidParams) {
			t.Errorf("%v gave %v", value, err)
		}
	}
	tab := (&Browser{Client: client}).Tab(1)
	if _, err := tab.Goto("about:blank", GotoOptions{WaitUntil: "idle"}); !errors.Is(err, ErrorKindInvalidParams) {
		t.Error(err)
	}
}

func TestACancelledRequestIsFinishedIfBegunAndOtherwiseNotSent(t *testing.T) {
	ours, theirs := net.Pipe()
	connection := startConnection(ours, func(string, []byte) {})
	defer connection.close()
	for id, frame := range []string{"begun", "queued"} {
		ctx, cancel := context.WithCancel(context.Background())
		go func(isFirst bool) {
			if isFirst {
				theirs.Read(make([]byte, 1))
			}
			cancel()
		}(id == 0)
		if _, err := connection.exchange(ctx, uint64(id), []byte(frame)); err != context.Canceled {
			t.Fatal(err)
		}
	}
	go connection.exchange(context.Background(), 2, []byte("next"))
	var received strings.Builder
	if io.CopyN(&received, theirs, 8); received.String() != "egunnext" {
		t.Error(received.String())
	}
}

func TestASlowHandlerLosesTheOldest(t *testing.T) {
	var all subscribers
	heard, released := make(chan Notification, queuedNotifications+2), make(chan struct{})
	defer all.add(context.Background(), func(notification Notification) {
		heard <- notification
		<-released
	})()
	all.notify("first", nil)
	<-heard
	for number := 0; number < queuedNotifications+6; number++ {
		all.notify(strconv.Itoa(number), nil)
	}
	close(released)
	if notice, next := <-heard, <-heard; notice.Params["count"] != 6.0 || next.Method != "6" {
		t.Error(notice, next)
	}
}

func TestTheUsualFoldersIncludeThoseOfConfinedBrowsers(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"TABWIRE_HOME", "TABWIRE_SOCKET_DIR", "XDG_DATA_HOME"} {
		t.Setenv(name, "")
	}
	var folders []string
	for _, run := range []string{"snap/open/common", ".local/share", "snap/safe/common", ".var/app/safe/data"} {
		folder := filepath.Join(home, run, "tabwire/run")
		os.MkdirAll(folder, 0o700)
		folders = append(folders, folder)
	}
	os.Chmod(folders[0], 0o777)
	found, _ := socketFolders("")
	if len(found) > 0 && found[0] == sharedFolder {
		found = found[1:]
	}
	if !reflect.DeepEqual(found, folders[1:]) {
		t.Error(found)
	}
}
