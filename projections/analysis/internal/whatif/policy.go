package whatif

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A setting is one field of a spec with its new value, in JSON.
type setting struct {
	path  []string
	value []byte
}

// A policy alters specs as they are read. It keeps the first error.
type policy struct {
	settings []setting
	// only names the one spec to alter, if not all.
	only    string
	applied bool
	err     error
}

// fixedFields say what a spec is and who acts for it, not what its policy is.
var fixedFields = []string{"", "name", "template", "target", "lastGood"}

// blankSpecs returns a valid spec of each kind that a setting may apply to.
func blankSpecs() []events.Event {
	return []events.Event{
		&events.Deployment{Name: "x", Template: events.Template{"x": "x"}},
		&events.Pool{Name: "x", Target: "x"},
		&events.HealthCheck{Name: "x"},
		&events.BudgetSpec{Name: "x", Per: "x", MinUp: "0"},
	}
}

// CheckSettings reports the first fault in settings of the form "strategy.maxSurge=2".
func CheckSettings(settings []string) error {
	_, err := newPolicy(settings, "")
	return err
}

func newPolicy(settings []string, only string) (*policy, error) {
	p := &policy{only: only}
	for _, text := range settings {
		s, err := parseSetting(text)
		if err != nil {
			return nil, fmt.Errorf("--set %s: %w", text, err)
		}
		p.settings = append(p.settings, s)
	}
	return p, nil
}

func parseSetting(text string) (setting, error) {
	path, value, ok := strings.Cut(text, "=")
	if !ok || value == "" {
		return setting{}, errors.New("give a field and a value, such as strategy.maxUnavailable=2")
	}
	s := setting{path: strings.Split(path, ".")}
	var known []string
	for _, spec := range blankSpecs() {
		paths := settablePaths(reflect.TypeOf(spec), "")
		if known = append(known, paths...); !slices.Contains(paths, path) {
			continue
		}
		// The value may be JSON, a bare word, or a list of one word.
		quoted, _ := json.Marshal(value) // text always encodes
		for _, s.value = range [][]byte{[]byte(value), quoted, []byte("[" + string(quoted) + "]")} {
			if s.applyTo(spec) == nil {
				return s, events.Validate(spec)
			}
		}
		return s, fmt.Errorf("%s is not a value that %s can take", strconv.Quote(value), path)
	}
	return s, unknownPath(path, known)
}

func unknownPath(path string, known []string) error {
	if first, _, _ := strings.Cut(path, "."); first != "" && slices.Contains(fixedFields, first) {
		return fmt.Errorf("%s is not policy, so it stays as history has it", first)
	}
	last := path[strings.LastIndexByte(path, '.')+1:]
	for _, k := range known {
		if strings.HasSuffix(k, "."+last) {
			return fmt.Errorf("%s is not a field; did you mean %q?", path, k)
		}
	}
	return events.UnknownField(path, known)
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func settablePaths(t reflect.Type, prefix string) []string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	var paths []string
	for f := range t.Fields() {
		if name := jsonName(f); !slices.Contains(fixedFields, name) {
			paths = append(append(paths, prefix+name), settablePaths(f.Type, prefix+name+".")...)
		}
	}
	return paths
}

// applyTo sets the field, if spec has it. It copies what it passes through by
// pointer, which a state may share.
func (s setting) applyTo(spec events.Event) error {
	v := reflect.ValueOf(spec).Elem()
	for _, name := range s.path {
		if v.Kind() == reflect.Pointer {
			clone := reflect.New(v.Type().Elem())
			if !v.IsNil() {
				clone.Elem().Set(v.Elem())
			}
			v.Set(clone)
			v = clone.Elem()
		}
		fields := slices.Collect(v.Type().Fields())
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return jsonName(f) == name })
		if i < 0 {
			return errNoSuchField
		}
		v = v.Field(i)
	}
	if !json.Valid(s.value) {
		return errors.New("it is not JSON")
	}
	v.SetZero()
	d := json.NewDecoder(bytes.NewReader(s.value))
	d.DisallowUnknownFields()
	return d.Decode(v.Addr().Interface())
}

var errNoSuchField = errors.New("this kind of spec has no such field")

// amend is an Engine's Amend.
func (p *policy) amend(e events.Event) {
	_, isBudget := e.(*events.BudgetSpec)
	if events.ControlOf(e) == nil && !isBudget || p.only != "" && e.About() != p.only || len(p.settings) == 0 || events.Validate(e) != nil {
		return
	}
	e.Header().Confirm = true
	for _, s := range p.settings {
		// Health checks have these too, and are what is meant unless the budget is named.
		if isBudget && p.only == "" && (s.path[0] == "selector" || s.path[0] == "deployment") {
			continue
		}
		p.applied = s.applyTo(e) == nil || p.applied // values were checked, so only the field can be missing
	}
	if err := events.Validate(e); err != nil && p.err == nil {
		p.err = fmt.Errorf("with that change, %s would be rejected: %w", e.About(), err)
	}
}

// amendState alters the specs that a state already holds.
func (p *policy) amendState(s *state.State) {
	if len(p.settings) == 0 {
		return
	}
	resend := func(heard events.ID, spec events.Event) {
		if p.amend(spec); p.err == nil {
			s.Accept(heard, spec)
		}
	}
	for _, d := range s.Deployments() {
		if d.Pool {
			resend(d.Heard, &events.Pool{Name: d.Name, Target: d.Target, Strategy: d.Spec.Strategy, Control: d.Spec.Control})
		} else {
			resend(d.Heard, new(*d.Spec))
		}
	}
	for _, c := range s.Checks() {
		resend(c.Heard, new(*c.Spec))
	}
	for _, b := range s.Budgets() {
		resend(b.Heard, new(*b.Spec))
	}
}
