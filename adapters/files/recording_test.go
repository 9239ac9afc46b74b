package files_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/foldout-dev/foldout/adapters/files"
)

// watchLine is one change to a Node or Machine. Its time is when it arrived, if timed, and otherwise when the object was made.
func watchLine(kind, name string, version, second int, timed bool) string {
	apiVersion, stamp := "v1", fmt.Sprintf(`"2026-03-01T10:00:%02dZ"`, second)
	if kind == "Machine" {
		apiVersion = "cluster.x-k8s.io/v1beta2"
	}
	arrived, created := "null", stamp
	if timed {
		arrived, created = stamp, "null"
	}
	return fmt.Sprintf(`{"time":%s,"type":"ADDED","object":{"apiVersion":%q,"kind":%q,"metadata":{"name":%q,"resourceVersion":"%d","creationTimestamp":%s}}}`+"\n",
		arrived, apiVersion, kind, name, version, created)
}

// replay returns "name:line@second" for each moment, then any warnings and error.
func replay(paths []string, opt files.RecordingOptions) string {
	var moments, notes []string
	opt.Warn = func(w string) { notes = append(notes, w) }
	for m, err := range files.ReadRecording(paths, opt) {
		if err != nil {
			notes = append(notes, "error: "+err.Error())
			continue
		}
		moments = append(moments, fmt.Sprintf("%s:%d@%d", m.Events[0].About(), m.Line, m.At.Std().Second()))
	}
	return strings.Join(append(moments, notes...), " ")
}

func TestRecording(t *testing.T) {
	a, b := watchLine("Node", "a", 1, 5, true), watchLine("Node", "b", 2, 3, true)
	zipped := zip(b)
	tests := []struct{ name, text, want string }{
		{"time never goes back", a + b, "a:1@5 b:2@5"},
		{"nothing new", a + a + `{"type":"BOOKMARK","object":{}}` + "\n\n" + b, "a:1@5 b:5@5"},
		{"pretty", strings.ReplaceAll(a+b, `,"type"`, ",\r\n    \"type\""), "a:1@5 b:3@5"},
		{"long event", strings.Replace(a, "{", `{"pad":"`+strings.Repeat("x", 100<<10)+`",`, 1) + b, "a:1@5 b:2@5"},
		{"cut off", a + b[:50], "a:1@5 standard input:2: the recording is cut off"},
		{"cut-off gzip", zip(a) + zipped[:len(zipped)/2], "a:1@5 standard input:2: the recording is cut off"},
		{"damaged in the middle", a + b[:50] + "\n" + b, "a:1@5 error: standard input:2: "},
		{"watch error", a + `{"type":"ERROR","object":{"kind":"Status"}}` + "\n" + b, "a:1@5 b:3@5 standard input:2: the watch failed here"},
		{"other kinds", a + watchLine("Secret", "s", 3, 6, true), "a:1@5 skipped 1 object that foldout does not read (Secret)"},
		{"a dump", node, "error: standard input:1: this is not a watch event"},
		{"empty", "", "error: standard input: the recording holds no change"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := replay([]string{"-"}, files.RecordingOptions{Stdin: iotest.HalfReader(strings.NewReader(tt.text))}); !strings.HasPrefix(got, tt.want) {
				t.Errorf(" got %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestRawWatchesMergeByVersion(t *testing.T) {
	root := folder(t, map[string]string{
		"machines.json.gz": zip(watchLine("Machine", "m1", 9, 1, false) + watchLine("Machine", "m2", 11, 2, false)),
		"nodes.json":       watchLine("Node", "n1", 10, 4, false) + watchLine("Node", "n2", 12, 7, false),
		"spec.json":        specJSON,
	})
	var read, total int64
	got := replay([]string{root}, files.RecordingOptions{Progress: func(r, all int64) { read, total = r, all }})
	if want := "m1:1@1 n1:1@4 m2:2@4 n2:2@7"; got != want || read != total || total == 0 {
		t.Errorf("got %s after %d of %d bytes, want %s", got, read, total, want)
	}
	for name, want := range map[string]bool{"machines.json.gz": true, "nodes.json": true, "spec.json": false, "absent": false, ".": false} {
		if files.IsRecording(filepath.Join(root, name)) != want {
			t.Errorf("IsRecording(%s) is not %v", name, want)
		}
	}
}
