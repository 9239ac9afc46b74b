package engine_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/events"
)

var update = flag.Bool("update", false, "rewrite the transcripts and the table in docs/reference/rules.md")

const indent = "    "

// TestScripts runs testdata/*.txt, whose language docs/reference/simulator.md describes.
// Indented lines are the transcript. Lines that begin with "want" are assertions
// of their own, which -update cannot change.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no scripts")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) { runFile(t, path) })
	}
}

func runFile(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	scenarios := strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n== ")
	for i, scenario := range scenarios[1:] {
		name, body, _ := strings.Cut(scenario, "\n")
		t.Run(name, func(t *testing.T) {
			got := newScript(t).run(body)
			if scenarios[i+1] = name + "\n" + got; got != body && !*update {
				t.Errorf("the transcript has changed; see how with -update and git diff. It is now:\n%s", got)
			}
		})
	}
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(scenarios, "\n== ")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// fields is an event as a script writes it.
type fields map[string]any

type script struct {
	*rig
	specs map[string]fields
	out   strings.Builder
	// said holds what the last input led to, and checked counts the commands that a want has seen.
	said    []string
	checked int
	// brief leaves routine decisions out of the transcript.
	brief bool
	shown events.Time
	// disturbed means that random statements come between its lines, so it may not go as it was written.
	disturbed bool
}

func newScript(t *testing.T) *script {
	s := &script{rig: newRig(t), specs: map[string]fields{}}
	s.onRecord, s.shown = s.transcribe, s.wall
	return s
}

func (s *script) run(body string) string {
	wants := 0
	for line := range strings.Lines(body) {
		if strings.HasPrefix(line, indent) {
			continue
		}
		s.out.WriteString(line)
		line = strings.TrimSpace(line)
		if claim, ok := strings.CutPrefix(line, "want "); ok {
			wants++
			s.want(claim)
		} else if line != "" && line[0] != '#' {
			s.said, s.brief = nil, false
			s.doAll(line)
			s.endLine()
		}
	}
	if wants == 0 {
		s.Error("the scenario asserts nothing")
	}
	return s.out.String()
}

func (s *script) doAll(line string) {
	if *story {
		fmt.Println(line)
	}
	for statement := range strings.SplitSeq(line, "; ") {
		s.do(statement)
	}
}

func (s *script) endLine() {
	if len(s.inbox) > 0 {
		s.decide()
	}
}

func (s *script) do(statement string) {
	verb, rest, _ := strings.Cut(statement, " ")
	switch verb {
	case "given":
		s.given(rest)
	case "change":
		name, changes, _ := strings.Cut(rest, " ")
		maps.Copy(s.specs[name], s.parse(changes))
		s.publish(s.event(s.specs[name]))
		delete(s.specs[name], "replicas")
	case "wait", "play":
		limit := s.duration(cmp.Or(rest, "1000h"))
		if s.brief = verb == "play"; s.brief && s.disturbed {
			limit = min(limit, events.Hour) // It may never come to rest.
		}
		s.pass(limit, s.brief)
	case "clock":
		at, err := time.Parse(time.RFC3339, rest)
		s.check(err)
		s.wall = events.TimeOf(at)
		s.decide()
	case "late":
		late := s.duration(rest)
		s.wall, s.now = s.wall.Add(late), s.now.Add(late)
	case "outage":
		s.unattended = s.state.Position().Through + uint64(len(s.inbox))
	case "unconfirmed":
		s.hasty = true
		s.do(rest)
		s.hasty = false
	case "broken":
		s.broken = strings.Fields(rest)
	case "raw":
		class, quoted, _ := strings.Cut(rest, " ")
		data, err := strconv.Unquote(quoted)
		s.check(err)
		s.append(events.Class(class), []byte(data))
	default:
		if verb[0] > 'Z' {
			for _, name := range strings.Fields(rest) {
				s.report(verb, name)
			}
			return
		}
		f := s.parse(rest)
		f["kind"] = verb
		s.publish(s.event(f))
		s.remember(f)
	}
}

func (s *script) remember(f fields) {
	if kind := f["kind"]; kind == "Deployment" || kind == "Pool" || kind == "HealthCheck" || kind == "Budget" {
		s.specs[f["name"].(string)] = f
		delete(f, "replicas") // so that a later change does not undo a Scale
	}
}

// given starts a settled deployment on v1, or a pool on config v1, and is left out of the transcript.
func (s *script) given(text string) {
	head, spec, _ := strings.Cut(text, "{")
	words, f := strings.Fields(head), s.parse("{"+cmp.Or(spec, "}"))
	kind, name, zones := words[0], words[1], words[3:]
	size, err := strconv.Atoi(words[2])
	s.check(err)
	if f["kind"], f["name"] = kind, name; kind == "Pool" {
		f["target"] = "v1"
		s.publish(s.event(f))
		for i := range size {
			n := &events.Node{Name: fmt.Sprint(name, i+1), Pool: name, Running: "v1", Created: events.Time(i + 1)}
			if len(zones) > 0 {
				n.Zone = zones[i%len(zones)]
			}
			s.publish(n)
		}
	} else {
		f["replicas"], f["template"] = size, fields{"version": "v1"}
		s.publish(s.event(f))
		s.publish(settled(name, name+"-1", events.Template{"version": "v1"}, 1, size, zones...)...)
	}
	s.remember(f)
	onRecord := s.onRecord
	s.onRecord = nil
	s.decide()
	s.onRecord = onRecord
}

// report publishes the everyday events, by the name of their machine.
func (s *script) report(verb, name string) {
	node, known := s.nodes[name]
	if !known {
		node.Name = name
	}
	withStatus := func(status events.Status) *events.Node {
		node.Conditions = []events.Condition{{Type: "Ready", Status: status}}
		return &node
	}
	switch verb {
	case "seen":
		s.publish(&events.Machine{Name: name})
	case "ready":
		s.publish(&events.Machine{Name: name, Ready: true})
	case "gone":
		s.publish(&events.Machine{Name: name, Gone: true})
	case "up":
		s.publish(withStatus(events.True))
	case "down":
		s.publish(withStatus(events.False))
	case "silent":
		s.publish(withStatus(events.Unknown))
	case "cordoned":
		node.Cordoned = true
		s.publish(&node)
	case "degraded":
		node.Desired, node.State = s.lastCommand(name).Target, events.NodeDegraded
		s.publish(&node)
	case "updated":
		if c := s.lastCommand(name); c.Pool == "" {
			s.publish(&events.Machine{Name: name, Set: c.Set, Ready: true})
		} else {
			node.Running, node.Desired, node.State, node.Cordoned = c.Target, c.Target, events.NodeDone, false
			s.publish(&node)
		}
	case "abandon":
		s.publish(&events.Abandon{Meta: events.Meta{By: "ann"}, ID: s.lastCommand(name).ID})
	default:
		outcome, ok := strings.CutPrefix(verb, "result:")
		if !ok {
			s.Fatalf("unknown statement %q", verb)
		}
		s.publish(&events.Result{Command: s.lastCommand(name).ID, Outcome: events.Outcome(outcome)})
	}
}

func (s *script) lastCommand(machine string) *events.Command {
	for i := len(s.commands) - 1; i >= 0; i-- {
		if c := s.commands[i]; c.Machine == machine && c.Kind != events.WithdrawCommand {
			return c
		}
	}
	if !s.disturbed {
		s.Fatalf("%s has had no command", machine)
	}
	return &events.Command{ID: "none"}
}

// commandOf stands for the ID of a machine's last command: $w1.
var commandOf = regexp.MustCompile(`\$[\w-]+`)

func (s *script) parse(text string) fields {
	f := fields{}
	text = commandOf.ReplaceAllStringFunc(text, func(ref string) string { return s.lastCommand(ref[1:]).ID })
	s.check(yaml.Unmarshal([]byte(text), &f))
	return f
}

func (s *script) event(f fields) events.Event {
	data, err := json.Marshal(f)
	s.check(err)
	batch, err := events.Decode(data)
	s.check(err)
	s.check(batch[0].Err)
	return batch[0].Event
}

func (s *script) duration(text string) events.Duration {
	d, err := time.ParseDuration(text)
	s.check(err)
	return events.Duration(d)
}
