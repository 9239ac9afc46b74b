package files

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

// Options adjust Load.
type Options struct {
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// LookupEnv gives the values of ${VARIABLES}; os.LookupEnv if nil.
	LookupEnv func(string) (string, bool)
	// TakeOver keeps the specs of an observed cluster out of shadow mode, but for
	// control planes, MachinePools and those of OpenShift's machine API.
	TakeOver bool
	// By signs each hold that names nobody.
	By string
}

// Input is what Load read.
type Input struct {
	// Events holds Kubernetes clusters, specs, sets, machines and nodes, then
	// foldout's own events in file order, but for requests and returns. Those come last,
	// to be judged against the rest. Each has passed events.Validate.
	Events   []events.Event
	Warnings []string
	// Observed means the input holds Kubernetes Machines or Nodes.
	Observed bool
	// Scope names the deployments, pools and health checks that the events concern, in order.
	Scope []string
}

// A loader holds what one call of Load has gathered.
type loader struct {
	Options
	budget
	dump          *kube.Dump
	own, requests []events.Event
	specs         map[specKey]placedSpec
	skipped       skipped
	optional      []placedObject
	leftOut       []string // why optional objects and fields were
	unset         unsetVariables
	warnings      []string

	// The file being read.
	path     string
	inFolder bool
}

// Load reads specs, events and Kubernetes objects. Each path is a file, a
// folder or "-". Any fault fails the whole input, with its file and line.
func Load(paths []string, opt Options) (*Input, error) {
	if len(paths) == 0 {
		return nil, errors.New("there is no input: give a file, a folder or - with -f")
	}
	if opt.LookupEnv == nil {
		opt.LookupEnv = os.LookupEnv
	}
	l := &loader{Options: opt, specs: map[specKey]placedSpec{}}
	l.dump = kube.NewDump(func(w string) { l.warnings = append(l.warnings, w) })
	for _, path := range paths {
		if err := l.readPath(path); err != nil {
			return nil, err
		}
	}
	return l.finish(paths)
}

func (l *loader) readPath(path string) error {
	found := listing{files: []string{path}}
	if l.inFolder = isFolder(path); l.inFolder {
		found = listing{}
		if err := found.walk(path, ""); err != nil {
			return err
		}
		l.skipped.otherFiles += found.ignored
	}
	for _, l.path = range found.files {
		if err := l.readFile(); err != nil {
			return inFile(l.path, err)
		}
	}
	return nil
}

func (l *loader) readFile() error {
	if IsRecording(l.path) { // asked first, since a recording may be too large to load
		return l.skipRecording()
	}
	text, err := readText(l.path, l.Stdin)
	if err != nil {
		return err
	}
	if isJSON(text) {
		return l.readJSON(text, impliedType(l.path))
	}
	return l.readYAML(text, impliedType(l.path))
}

func (l *loader) finish(paths []string) (*Input, error) {
	if err := l.unset.err(); err != nil {
		return nil, err
	}
	l.addOptional()
	in := &Input{Observed: l.dump.Observed()}
	translated, err := l.dump.Events(in.Observed && !l.TakeOver)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", listPaths(paths), err)
	}
	for _, e := range translated {
		if own, twice := l.specs[keyOf(e)]; twice {
			return nil, fmt.Errorf("%s: %s %s is also given as a Kubernetes object: remove one", own.place, events.KindOf(e), e.About())
		}
	}
	in.Events = slices.Concat(translated, l.own, l.requests)
	if len(in.Events) == 0 && len(l.leftOut) > 0 {
		return nil, fmt.Errorf("there is nothing to act on: %s", l.leftOut[0])
	} else if len(in.Events) == 0 {
		return nil, l.skipped.nothingUsable(paths)
	}
	in.Warnings, in.Scope = slices.Concat(l.warnings, l.leftOutWarnings()), scopeOf(in.Events)
	if summary := l.skipped.String(); summary != "" {
		in.Warnings = append(in.Warnings, summary)
	}
	return in, nil
}

func scopeOf(all []events.Event) []string {
	names := map[string]bool{}
	for _, event := range all {
		switch e := event.(type) {
		case *events.Machine:
			names[e.Deployment] = true
		case *events.Set:
			names[e.Deployment] = true
		case *events.Node:
			names[e.Pool] = true
		case *events.Deployment, *events.Pool, *events.HealthCheck,
			*events.Scale, *events.Pause, *events.Resume, *events.Restart, *events.Promote, *events.TakeOver:
			names[e.About()] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}
