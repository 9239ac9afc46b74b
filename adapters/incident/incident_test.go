package incident

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/sim"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
	"github.com/foldout-dev/foldout/projections/analysis"
	"github.com/foldout-dev/foldout/projections/journal"
)

var freeze = flag.Bool("freeze", false, "write the newest sample in testdata anew; never after a release has written that format")

const start = events.Time(1767571200 * events.Second)

func hour(n int) events.Time { return start.Add(events.Duration(n) * events.Hour) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// history has one change an hour: three rollouts of web amid those of db, and then two of late.
func history(t testing.TB) projections.Source {
	j, s := must(journal.OpenMemory()), state.New()
	t.Cleanup(func() { j.Close() })
	e, world := engine.New(s, nil), sim.NewWorld(sim.Behaviour{ReadyAfter: events.Minute, DeleteAfter: events.Second})
	step := func(at events.Time, batch ...events.Event) {
		run := must(events.Pack(batch))
		for i := range run {
			run[i].Seq, run[i].At = s.Position().Through+uint64(i)+1, at
		}
		r, mentions, err := e.Step(engine.Input{Wall: at, Now: events.Instant(at), Previous: j.LastHash(), Messages: run})
		if err == nil {
			err = j.Append(must(events.Msgpack.Marshal(r)), r, run, mentions)
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, out := range r.Commands {
			world.Obey(must(events.DecodeCommand(out.Data)), at)
		}
	}
	for i, change := range []string{"db 1", "web 1", "web 2", "db 2", "web 3", "late 1", "late 2"} {
		name, version, _ := strings.Cut(change, " ")
		step(hour(i), &events.Deployment{Name: name, Replicas: new(2), Template: events.Template{"version": version}})
		for at, busy := world.Next(); busy; at, busy = world.Next() {
			step(at, world.Reports(at)...)
		}
	}
	return projections.Source{Journal: j}
}

func export(t testing.TB, src projections.Source, scope Scope) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Write(t.Context(), &file, src, scope); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func open(t testing.TB, data []byte) (*File, error) {
	f, err := read(t.Context(), bytes.NewReader(data), int64(len(data)))
	if err == nil {
		t.Cleanup(func() { f.Close() })
	}
	return f, err
}

func asJSON(answer any, err error) string {
	if err != nil {
		return err.Error()
	}
	return string(must(json.Marshal(answer)))
}

func TestAFileAnswersAsItsSourceDoes(t *testing.T) {
	src := history(t)
	for _, scope := range []Scope{{}, {Since: hour(4)}, {Deployment: "web"}, {Deployment: "web", Since: hour(4), Until: hour(4).Add(events.Minute)}, {Deployment: "db", Since: hour(5)}} {
		f := must(open(t, export(t, src, scope)))
		same := func(what string, ask func(projections.Source) string) {
			if got, want := ask(f.Source()), ask(src); got != want {
				t.Fatalf("%+v, %s:\n got %s\nwant %s", scope, what, got, want)
			}
		}
		why := func(name string, at events.Time) {
			same("why "+name, func(src projections.Source) string { return asJSON(src.Why(name, at)) })
		}
		for line, err := range src.Log(projections.Filter{Deployment: scope.Deployment, Since: scope.Since, Until: scope.Until, All: true}) {
			id := must(line, err).ID
			same("replay "+id, func(src projections.Source) string { return asJSON(analysis.ReplayDecision(src, id)) })
			why(id, 0)
			why(line.Deployment, line.At)
		}
		for _, at := range []events.Time{max(scope.Since, hour(1)), f.Present} {
			for _, m := range must(src.Journal.StateAfter(must(src.Journal.RecordAt(at)))).Machines() {
				if scope.Deployment == "" || scope.Deployment == m.Deployment {
					why(m.Name, at)
					why(m.Deployment, at)
				}
			}
		}
		if v := must(analysis.Verify(t.Context(), f.journal)); !v.OK {
			t.Errorf("%+v: %+v", scope, v)
		}
	}
}

func TestAFileHoldsNoMoreThanItsAnswersNeed(t *testing.T) {
	src := history(t)
	f := must(open(t, export(t, src, Scope{Deployment: "web", Since: hour(4)})))
	first, last := f.journal.Bounds()
	// The machines that the range begins with were ordered in hour 2.
	if from, to := must(f.journal.Record(first)).Wall, must(f.journal.Record(last)).Wall; from < hour(1) || from > hour(2) || to >= hour(5) {
		t.Errorf("it runs from %v to %v", from, to)
	}
	if !slices.Equal(f.Others, []string{"db"}) {
		t.Errorf("it admits to %v", f.Others)
	}
	for _, scope := range []Scope{{Deployment: "nobody"}, {Deployment: "web-1-1"}, {Until: start - 1}, {Since: hour(2), Until: hour(1)}} {
		if Write(t.Context(), io.Discard, src, scope) == nil {
			t.Errorf("%+v was exported", scope)
		}
	}
}

// sealed puts a right checksum on any frames.
func sealed(frames []byte) []byte {
	var file bytes.Buffer
	_ = seal(&file, func(out *frameWriter) { _, out.err = out.w.Write(frames) }) // a buffer takes everything
	return file.Bytes()
}

func TestDamageIsRefusedByName(t *testing.T) {
	whole := export(t, history(t), Scope{})
	for i := 0; i < len(whole); i += 1 + i/16 {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for _, data := range [][]byte{flipped, whole[:i]} {
			if _, err := open(t, data); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
	path := filepath.Join(t.TempDir(), "night.incident")
	for want, data := range map[string][]byte{
		"is damaged or cut short":        whole[:len(whole)-1],
		"has format 2":                   bytes.Replace(whole, []byte("incident 1"), []byte("incident 2"), 1),
		"is neither an incident file":    nil,
		"would expand to more than 64":   sealed(binary.AppendUvarint(nil, 1<<40)),
		"it ends before its last record": sealed([]byte{9, 1}),
	} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(t.Context(), path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// A sample is named after the format of the records in it.
func TestAFileOfEachFormatStillOpensAndReplays(t *testing.T) {
	for format := 1; format <= events.RecordVersion; format++ {
		path := fmt.Sprintf("testdata/format%d.incident", format)
		if *freeze && format == events.RecordVersion {
			if err := os.WriteFile(path, export(t, history(t), Scope{Deployment: "web", Since: hour(4)}), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		f := must(Open(t.Context(), path))
		t.Cleanup(func() { f.Close() })
		x := must(f.Source().Why("web-2-3", 0))
		if !strings.Contains(x.Summary, "version: 2 → 3") {
			t.Errorf("%s: why: %s", path, x.Summary)
		}
		if replay := must(analysis.ReplayDecision(f.Source(), x.Decision)); !replay.Agrees {
			t.Errorf("%s: today's rules decide %+v", path, replay.Today)
		}
	}
}

// FuzzRead reads its input as a file, and as the frames of one whose checksum is right.
func FuzzRead(f *testing.F) {
	whole := export(f, history(f), Scope{Until: hour(0).Add(events.Minute)})
	f.Add(whole)
	f.Add(must(io.ReadAll(must(gzip.NewReader(must(unseal(bytes.NewReader(whole), int64(len(whole)))))))))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, data := range [][]byte{data, sealed(data)} {
			file, err := open(t, data)
			if err != nil {
				continue
			}
			if _, err := file.Source().Status("", 0); err != nil {
				t.Errorf("a file that opened has no status: %v", err)
			}
			_, _ = analysis.Audit(t.Context(), file.journal, analysis.AuditOptions{}) // it must only not panic
		}
	})
}
