package engine_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
)

// A scenario leads the engine into a rare state, which random events alone would hardly
// reach. A disturbed scenario has random statements between its lines, and so tries
// what lies around that state. Its want lines no longer hold, and are passed over.

var checkedVariants = flag.Int("variants", 1, "how many disturbed variants of each scenario to check against a restored engine")

// TestDisturbedScenariosNeverStopTheEngine has the rig demand, at every record, that
// the fold and a restored engine agree with the engine.
func TestDisturbedScenariosNeverStopTheEngine(t *testing.T) {
	for _, sc := range slices.Concat(writtenScenarios(t), largeScenarios()[:4]) {
		t.Run(sc.name, func(t *testing.T) {
			t.Parallel()
			for variant := range *checkedVariants {
				newDisturber(t, sc, variant).run()
			}
		})
	}
}

// A disturber plays one variant of a scenario.
type disturber struct {
	*script
	*rand.Rand
	lines []string
}

func newDisturber(t *testing.T, sc scenario, variant int) *disturber {
	seed := sha256.Sum256(fmt.Append(nil, sc.name, variant))
	d := &disturber{newScript(t), rand.New(rand.NewChaCha8(seed)), sc.lines}
	d.onRecord, d.tallies, d.disturbed = nil, nil, true
	return d
}

func (d *disturber) run() {
	for _, line := range d.lines {
		d.doAll(line)
		if strings.HasPrefix(line, "given ") && d.IntN(2) == 0 {
			d.changeSpec()
		}
		for d.IntN(5) < 2 {
			d.disturb()
		}
		d.endLine()
	}
	for range 10 {
		d.disturb()
		d.endLine()
	}
	d.doAll("play 30m")
}

// disturb adds one statement, which may share its record with the next.
func (d *disturber) disturb() {
	if d.IntN(6) == 0 {
		d.changeSpec()
	} else {
		kinds := pick(d, reports, reports, workersWords, workersWords, passingTime, steering, machineActions, fleetChanges, sharingChanges, listings)
		d.doAll(d.fill(pick(d, kinds...)))
	}
	if d.IntN(3) > 0 {
		d.endLine()
	}
}

// changeSpec sends a spec again with another field or two. The change lasts for the rest of the scenario, if it is valid.
func (d *disturber) changeSpec() {
	if len(d.specs) == 0 {
		return
	}
	name := pick(d, slices.Sorted(maps.Keys(d.specs))...)
	spec := d.copyOf(d.specs[name])
	changes := d.parse(d.fill(pattern{"{…}", specChanges[spec["kind"].(string)]}))
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		if inner, ok := strings.CutPrefix(key, "strategy."); ok {
			strategy, _ := spec["strategy"].(map[string]any)
			spec["strategy"] = withField(strategy, inner, changes[key])
		} else {
			spec[key] = changes[key]
		}
	}
	if *story {
		fmt.Println("change", name, changes)
	}
	event := d.event(spec)
	if d.hasty = d.IntN(3) == 0; events.Validate(event) == nil && spec["gone"] == nil {
		d.remember(spec)
	}
	d.publish(event)
	d.hasty = false
}

func (d *disturber) copyOf(spec fields) (copied fields) {
	data, err := json.Marshal(spec)
	d.check(err)
	d.check(json.Unmarshal(data, &copied))
	return copied
}

func withField(object map[string]any, key string, value any) map[string]any {
	if object == nil {
		object = map[string]any{}
	}
	object[key] = value
	return object
}

var (
	alternatives = regexp.MustCompile(`<[^<>]*>`)
	placeholder  = regexp.MustCompile(`@[a-z]+`)
)

// fill makes a statement of a pattern.
func (d *disturber) fill(p pattern) string {
	var chosen []string
	for _, i := range d.Perm(len(p.options))[:min(1+d.IntN(3), len(p.options))] {
		chosen = append(chosen, p.options[i])
	}
	text := strings.Replace(p.text, "…", strings.Join(chosen, ", "), 1)
	for alternatives.MatchString(text) {
		text = alternatives.ReplaceAllStringFunc(text, func(all string) string { return pick(d, strings.Split(all[1:len(all)-1], "|")...) })
	}
	values := d.placeholders()
	return placeholder.ReplaceAllStringFunc(text, func(key string) string { return values[key] })
}

// placeholders draws a machine, mostly one with an open command, and names what goes with it.
func (d *disturber) placeholders() map[string]string {
	machines := append(d.state.Machines(), &state.Machine{Name: "stranger"})
	m, other := pick(d, machines...), pick(d, machines...)
	if busy := slices.DeleteFunc(machines, func(m *state.Machine) bool { return m.Op == nil }); len(busy) > 0 && d.IntN(3) > 0 {
		m = pick(d, busy...)
	}
	group := &state.Deployment{Name: "w"}
	if all := d.state.Deployments(); len(all) > 0 {
		group = pick(d, all...)
	}
	set := &state.Set{Name: "w-1", Template: events.Template{"version": "v1"}}
	if len(group.Sets) > 0 {
		set = pick(d, group.Sets...)
	}
	request := "r"
	if all := d.state.Requests(); len(all) > 0 {
		request = pick(d, all...).Spec.ID
	}
	template, err := json.Marshal(set.Template)
	d.check(err)
	in := func(offset events.Duration) string { return d.wall.Add(offset).Std().Format(time.RFC3339) }
	return map[string]string{
		"@machine": m.Name, "@other": other.Name, "@node": m.NodeName(), "@command": d.lastCommand(m.Name).ID,
		"@pool": `"` + m.Pool() + `"`, "@group": group.Name, "@set": set.Name, "@template": string(template), "@current": `"` + group.Current + `"`,
		"@stage": fmt.Sprint(group.Rollout.Stage + 1), "@request": request, "@fresh": fmt.Sprint("x", d.state.Position().Through),
		"@earlier": in(-events.Hour), "@now": in(0), "@soon": in(10 * events.Minute), "@later": in(3 * events.Hour),
	}
}
