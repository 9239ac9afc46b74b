package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// listening runs a verb that serves HTTP, and returns the URL that it announces.
func listening(t *testing.T, args ...string) (url string, stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	r, w := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- run(ctx, append(args, "--http", "127.0.0.1:0"), nil, w, w)
		w.Close()
	}()
	stop = sync.OnceFunc(func() {
		if cancel(); <-code != 0 {
			t.Errorf("%s did not end well", args[0])
		}
	})
	t.Cleanup(stop)
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if url = regexp.MustCompile(`http://[0-9.:]+`).FindString(lines.Text()); url != "" {
			go func() { _, _ = io.Copy(io.Discard, r) }()
			return url, stop
		}
		t.Log(lines.Text())
	}
	t.Fatalf("%s announced no URL", args[0])
	return "", nil
}

// fetch gets a URL or, given a body, posts to it.
func fetch(t *testing.T, url, token, body string) (int, string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + token}}
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(answer)
}

func TestUIFollowsADataFolderFromDaemonToNoDaemon(t *testing.T) {
	data := t.TempDir()
	daemonURL, stopDaemon := listening(t, "serve", "--data", data, "--listen", "127.0.0.1:0")
	spec := `{"kind": "Deployment", "name": "web", "replicas": 2, "template": {"version": "v1"}}`
	if status, answer := fetch(t, daemonURL+"/v1/fleets/default/events", "", spec); status != http.StatusOK {
		t.Fatalf("publishing: %d %s", status, answer)
	}
	url, _ := listening(t, "ui", "--data", data)
	expectTimeline := func(want string) {
		t.Helper()
		if _, answer := fetch(t, url+"/v1/fleets/default/timeline", "", ""); !strings.Contains(answer, want) || !strings.Contains(answer, "web-1-2") {
			t.Errorf("the timeline lacks %s or a machine: %s", want, answer)
		}
	}
	expectTimeline(`"live":true`)
	stopDaemon()
	expectTimeline(`"live":false`)

	// Another process can have the folder while ui runs.
	if text := succeed(t, "", "timeline", "--data", data); !regexp.MustCompile(`web-1-2 +\.{20}`).MatchString(text) {
		t.Errorf("no lane shows web-1-2 starting:\n%s", text)
	}
}

func TestFleetLockNeedsItsOwnFlagOnceThereIsAToken(t *testing.T) {
	const token = "0123456789abcdef"
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(token+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		flags []string
		want  int // 400 is FleetLock's own answer to an empty request
	}{
		{nil, http.StatusBadRequest},
		{[]string{"--http-token-file", file}, http.StatusNotFound},
		{[]string{"--http-token-file", file, "--fleetlock", "default"}, http.StatusBadRequest},
		{[]string{"--fleet", "eu", "--fleet", "us"}, http.StatusNotFound},
		{[]string{"--fleet", "eu", "--fleet", "us", "--fleetlock", "us"}, http.StatusBadRequest},
	} {
		url, stop := listening(t, append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, c.flags...)...)
		if status, answer := fetch(t, url+"/v1/pre-reboot", "", "{}"); status != c.want {
			t.Errorf("%v: status %d, want %d: %s", c.flags, status, c.want, answer)
		}
		if status, answer := fetch(t, url+"/metrics", token, ""); status != http.StatusOK {
			t.Errorf("%v: with the token, status %d: %s", c.flags, status, answer)
		}
		stop()
	}
}

func TestServeRefusesToBeOpenToTheNetwork(t *testing.T) {
	_, stderr, code := program(t, "", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "0.0.0.0:0")
	if code != exitUsage || !strings.Contains(stderr, "--http-no-auth") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

func TestTheTimelineOfARecordingMarksItsBreach(t *testing.T) {
	text := succeed(t, "", "timeline", "-f", sharedFile(t, "samples/recordings/j-remediate-ready-nodes/trace.jsonl.gz"))
	if strings.Count(text, "▲") != 1 || !strings.Contains(text, "19 machines") || !strings.Contains(text, "below the floor of 7") {
		t.Errorf("got:\n%s", text)
	}
}
