package specs

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
)

// fieldPaths lists the fields of a type as JSON has them, with those of the structs in it.
func fieldPaths(t reflect.Type, prefix string) (paths []string) {
	for _, f := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if _, isMeta := reflect.TypeFor[events.Meta]().FieldByName(f.Name); name == "" || name == "-" || isMeta && prefix == "" {
			continue
		}
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[events.Selector]() && name != "replicaRange" {
			paths = append(paths, fieldPaths(inner, prefix+name+".")...)
		} else {
			paths = append(paths, prefix+name)
		}
	}
	return slices.Sorted(slices.Values(paths))
}

func TestEveryFieldOfASpecIsClassified(t *testing.T) {
	for typ, classified := range map[reflect.Type][]string{
		reflect.TypeFor[events.Deployment]():  slices.Collect(maps.Keys(rolloutRules)),
		reflect.TypeFor[events.Pool]():        slices.Collect(maps.Keys(poolRules)),
		reflect.TypeFor[events.BudgetSpec]():  slices.Collect(maps.Keys(budgetRules)),
		reflect.TypeFor[events.Fleet]():       slices.Collect(maps.Keys(fleetRules)),
		reflect.TypeFor[events.HealthCheck](): slices.Collect(maps.Keys(checkRules)),
		reflect.TypeFor[events.Stage]():       slices.Collect(maps.Keys(stageRules)),
		// These are read by opensMore, failsMachinesSooner and narrows.
		reflect.TypeFor[events.Window]():      {"days", "start", "end", "timeZone"},
		reflect.TypeFor[events.Symptom]():     {"type", "status", "timeout"},
		reflect.TypeFor[events.Selector]():    {"matchLabels", "matchExpressions"},
		reflect.TypeFor[events.Requirement](): {"key", "operator", "values"},
	} {
		if want := fieldPaths(typ, ""); !slices.Equal(want, slices.Sorted(slices.Values(classified))) {
			missing := slices.DeleteFunc(slices.Clone(want), func(path string) bool { return slices.Contains(classified, path) })
			t.Errorf("%v: say of %v whether a change loosens a limit; it has the fields %v", typ, missing, want)
		}
	}
}

const (
	web    = "kind: Deployment, name: web, template: {v: 1}, "
	hosts  = "kind: Deployment, name: hosts, template: {v: 1}, "
	pool   = "kind: Pool, name: pool, target: a, "
	budget = "kind: Budget, name: b, "
	check  = "kind: HealthCheck, name: c, "
	// excluding is what excludeAfter needs beside it.
	excluding = "type: InPlace, failureStop: {maxFailures: 1}, "
)

// Each case loosens its field. The way back loosens nothing, unless the case says so.
var loosenings = []struct {
	spec, strict, loose, field string
	bothWays                   bool
}{
	{"kind: Fleet, ", "maxDisrupted: 2", "maxDisrupted: 3", "maxDisrupted", false},
	{"kind: Fleet, ", "maxDisrupted: 2", "", "maxDisrupted", false},

	{web, "minReady: 1m", "", "minReady", false},
	{web, "maxRepairs: 10%", "maxRepairs: 2", "maxRepairs", false},
	{web, "maxRepairs: 50%", "", "maxRepairs", false},
	{web, "paused: true", "paused: false", "paused", false},
	{web, "shadow: true", "", "shadow", false},
	{web, "frozen: true", "", "frozen", false},
	{web, "cluster: a", "", "cluster", false},
	{web, "createdBy: x", "", "createdBy", false},
	{web, "", "commandTimeout: 1h", "commandTimeout", false},
	{web, "labels: {rack: a}", "", "labels.rack", false},
	{web, "strategy: {type: OnDelete}", "", "strategy.type", false},
	{web, "strategy: {type: InPlace, maxUnavailable: 1}", "strategy: {maxUnavailable: 1}", "strategy.type", false},
	{web, "", "strategy: {maxSurge: 20%}", "strategy.maxSurge", false},
	{web, "", "strategy: {maxSurge: 0}", "strategy.maxSurge", true},
	{web, "", "strategy: {maxUnavailable: 1}", "strategy.maxUnavailable", false},
	{web, "strategy: {maxUnavailable: 2}", "strategy: {maxUnavailable: 30%}", "strategy.maxUnavailable", false},
	{web, "strategy: {maxUnavailable: 10%}", "strategy: {maxUnavailable: 15%}", "strategy.maxUnavailable", false},
	{web, "strategy: {inPlace: [disk]}", "strategy: {inPlace: [disk.gb]}", "strategy.inPlace", false},
	{web, "strategy: {after: [hosts]}", "", "strategy.after", false},
	{web, "strategy: {gates: [a, b]}", "strategy: {gates: [b]}", "strategy.gates", false},
	{web, "", "strategy: {gatedFields: [v]}", "strategy.gatedFields", false},
	{web, "strategy: {gatedFields: [v, w]}", "strategy: {gatedFields: [v]}", "strategy.gatedFields", false},
	{web, "strategy: {maxPerHour: 5}", "", "strategy.maxPerHour", false},
	{web, "strategy: {zoneLabel: rack}", "", "strategy.zoneLabel", false},
	{web, "strategy: {zoneLabel: rack}", "strategy: {zoneLabel: row}", "strategy.zoneLabel", true},
	{web, "strategy: {failureStop: {maxFailures: 2}}", "", "strategy.failureStop.maxFailures", false},
	{web, "strategy: {failureStop: {maxFailures: 2}}", "strategy: {failureStop: {maxFailures: 30%}}", "strategy.failureStop.maxFailures", false},
	{web, "strategy: {failureStop: {progressDeadline: 1h}}", "strategy: {failureStop: {progressDeadline: 2h}}", "strategy.failureStop.progressDeadline", false},
	{web, "strategy: {failureStop: {maxFailures: 1, rollback: true}}", "strategy: {failureStop: {maxFailures: 1}}", "strategy.failureStop.rollback", false},
	{web, "strategy: {stages: [{machines: 1}, {machines: 5}]}", "strategy: {stages: [{machines: 5}]}", "strategy.stages", false},
	{web, "strategy: {stages: [{machines: 1}]}", "strategy: {stages: [{machines: 20%}]}", "strategy.stages", false},
	{web, "strategy: {stages: [{machines: 1, soak: 1h}]}", "strategy: {stages: [{machines: 1, soak: 5m}]}", "strategy.stages", false},
	{web, "strategy: {stages: [{machines: 1, manual: true}]}", "strategy: {stages: [{machines: 1}]}", "strategy.stages", false},
	{web, "strategy: {stages: [{machines: 1}]}", "strategy: {stages: [{machines: 50%}, {machines: 1}]}", "strategy.stages", true},
	{web, "strategy: {windows: [{start: '22:00', end: '02:00'}]}", "", "strategy.windows", false},
	{web, "strategy: {windows: [{start: '22:00', end: '02:00'}]}", "strategy: {windows: [{start: '22:00', end: '02:01'}]}", "strategy.windows", false},
	{web, "strategy: {windows: [{days: [Sat], start: '22:00', end: '02:00'}]}", "strategy: {windows: [{start: '22:00', end: '02:00'}]}", "strategy.windows", false},
	// The two agree in winter.
	{web, "strategy: {windows: [{start: '01:00', end: '05:00'}]}", "strategy: {windows: [{start: '01:00', end: '05:00', timeZone: Europe/London}]}", "strategy.windows", true},

	{hosts, "strategy: {" + excluding + "}", "strategy: {" + excluding + "excludeAfter: 1h}", "strategy.excludeAfter", false},
	{hosts, "strategy: {" + excluding + "excludeAfter: 1h}", "strategy: {" + excluding + "excludeAfter: 5m}", "strategy.excludeAfter", false},
	{hosts, "strategy: {type: InPlace, stages: [{selector: {matchLabels: {rack: a}}}]}", "strategy: {type: InPlace, stages: [{machines: 100%}, {selector: {matchLabels: {rack: a}}}]}", "strategy.stages", true},
	{hosts, "strategy: {type: InPlace, stages: [{machines: 1}, {machines: 5}]}", "strategy: {type: InPlace, stages: [{machines: 1}, {machines: 5, selector: {matchLabels: {rack: a}}}]}", "strategy.stages", true},
	{hosts, "strategy: {type: InPlace}", "strategy: {type: InPlace, maxExcluded: 6%}", "strategy.maxExcluded", false},
	{hosts, "strategy: {type: InPlace, stages: [{machines: 1, selector: {matchLabels: {rack: a}}}]}", "strategy: {type: InPlace, stages: [{machines: 1}]}", "strategy.stages", false},

	{pool, "", "strategy: {maxUnavailable: 2}", "strategy.maxUnavailable", false},
	{pool, "strategy: {maxPerHour: 1}", "strategy: {maxPerHour: 2}", "strategy.maxPerHour", false},
	{pool, "paused: true", "paused: false", "paused", false},
	{pool, "frozen: true", "", "frozen", false},
	{pool, "nodes: 9", "nodes: 5", "nodes", false},

	{budget, "maxDown: 0", "maxDown: 1", "maxDown", false},
	{budget, "maxDown: 2", "maxDown: 30%", "maxDown", false},
	{budget, "maxDown: 2, quorum: true", "quorum: true", "maxDown", false},
	{budget, "maxDown: 2, quorum: true", "maxDown: 2", "quorum", false},
	{budget, "minUp: 8", "minUp: 50%", "minUp", false},
	{budget, "maxTaken: 1", "maxTaken: 2", "maxTaken", false},
	{budget, "per: rack, maxGroupsDown: 1", "per: rack, maxGroupsDown: 2", "maxGroupsDown", false},
	{budget, "maxDown: 1", "maxDown: 1, per: rack", "per", false},
	{budget, "minUp: 1, per: rack", "minUp: 1", "per", true},
	{budget, "maxDown: 1", "maxDown: 1, deployment: web", "deployment", false},
	{budget, "maxDown: 1, machines: [a, b, c]", "maxDown: 1, machines: [a, b]", "machines", false},
	{budget, "minUp: 2, machines: [a, b, c]", "minUp: 2, machines: [a, b, c, d]", "machines", true},
	{budget, "maxDown: 1, selector: {matchExpressions: [{key: rack, operator: In, values: [a, b]}]}", "maxDown: 1, selector: {matchLabels: {rack: a}}", "selector", false},

	{check, "maxUnhealthy: 2", "", "maxUnhealthy", false},
	{check, "unhealthyRange: {max: 2}", "unhealthyRange: {max: 3}", "unhealthyRange.max", false},
	{check, "unhealthyRange: {min: 2, max: 3}", "unhealthyRange: {min: 1, max: 3}", "unhealthyRange.min", false},
	{check, "maxInFlight: 1", "", "maxInFlight", false},
	{check, "maxAttempts: 1", "", "maxAttempts", false},
	{check, "repair: Command", "", "repair", false},
	{check, "repair: Command, maxAttempts: 1, then: Exclude", "repair: Command, maxAttempts: 1, then: Replace", "then", false},
	{check, "zoneLabel: rack", "", "zoneLabel", false},
	{check, "deployment: web", "", "deployment", false},
	{check, "selector: {matchLabels: {rack: a}}", "", "selector", false},
	{check, "startupTimeout: 0", "", "startupTimeout", false},
	{check, "nodeConditions: [{type: Ready, status: Unknown, timeout: 5m}]", "nodeConditions: [{type: Ready, status: Unknown, timeout: 5s}]", "nodeConditions", false},
	{check, "", "machineConditions: [{type: Ready, status: Unknown, timeout: 5m}]", "machineConditions", false},
}

func loosened(t *testing.T, spec, from, to string) (fields []string) {
	s := settled(t, "{"+web+"replicas: 10}", "{kind: Budget, name: racks, per: rack, maxGroupsDown: 1}", "{"+spec+from+"}")
	diff := compare(t, s, "{"+spec+to+"}")
	if len(diff.Specs) != 1 {
		t.Fatalf("from %s to %s, %d specs differ", from, to, len(diff.Specs))
	}
	for _, f := range diff.Specs[0].Fields {
		if f.Loosens != "" {
			fields = append(fields, f.Path)
		}
	}
	if diff.Loosenings != len(fields) {
		t.Errorf("%d loosenings are counted for %v", diff.Loosenings, fields)
	}
	return fields
}

func TestWhatLoosens(t *testing.T) {
	for _, c := range loosenings {
		if got := loosened(t, c.spec, c.strict, c.loose); !slices.Equal(got, []string{c.field}) {
			t.Errorf("%s%s → %s loosens %v, want %s", c.spec, c.strict, c.loose, got, c.field)
		}
		if got := loosened(t, c.spec, c.loose, c.strict); (len(got) > 0) != c.bothWays {
			t.Errorf("%s%s → %s loosens %v", c.spec, c.loose, c.strict, got)
		}
	}
}

func TestWhatOnlyLooksLikeALoosening(t *testing.T) {
	for _, c := range [][3]string{
		{web, "", "replicas: 20, executor: other, labels: {team: a}, strategy: {maxSurge: 1, maxUnavailable: 0, priority: 5, deleteOrder: Oldest}"},
		{web, "strategy: {gates: [a, b]}", "strategy: {gates: [b, a]}"},
		{web, "strategy: {windows: [{start: '22:00', end: '24:00'}, {start: '00:00', end: '02:00'}]}", "strategy: {windows: [{start: '22:00', end: '02:00'}]}"},
		{pool, "", "strategy: {maxUnavailable: 1}"},
		{budget, "quorum: true, machines: [a, b, c]", "quorum: true, machines: [c, b, a]"},
	} {
		if got := loosened(t, c[0], c[1], c[2]); len(got) > 0 {
			t.Errorf("%s%s → %s loosens %v", c[0], c[1], c[2], got)
		}
	}
}

func TestRemovingABudgetLoosensAndDeletes(t *testing.T) {
	diff := compare(t, settled(t, "{"+budget+"maxDown: 1}"), "{"+budget+"gone: true}")
	if len(diff.Specs) != 1 || diff.Specs[0].Action != Removed || diff.Loosenings != 1 || !diff.Deletes() {
		t.Errorf("got %+v", diff)
	}
}

func TestWhatLoosensBesideAFieldOfItsOwn(t *testing.T) {
	const (
		db       = "{kind: Deployment, name: db, template: {v: 1}, labels: {tier: db}}"
		host     = "{kind: Machine, name: m, deployment: db, ready: true, labels: {tier: db, rack: %s}}"
		hold     = "{kind: Hold, by: ana, machine: web-1-1, until: '2026-01-%sT00:00:00Z'}"
		expedite = "{kind: Expedite, by: ana, deployment: web, note: n, until: '2026-01-09T00:00:00Z', skip: [%s]}"
	)
	inRack := "[" + db + ", " + fmt.Sprintf(host, "a") + ", {" + budget + "maxDown: 1, selector: {matchLabels: {tier: db, rack: a}}}]"
	for _, c := range []struct {
		live, change string
		loosens      bool
	}{
		{"{" + check + "maxUnhealthy: 1}", "{kind: HealthCheck, name: second}", true},
		{"{" + check + "maxUnhealthy: 1}", "{kind: HealthCheck, name: second, shadow: true}", false},
		{inRack, "{kind: Deployment, name: db, template: {v: 1}}", true},
		{inRack, fmt.Sprintf(host, "b"), true},
		{inRack, "{kind: Label, machine: m, labels: {owner: ana}}", false},
		{"{" + budget + "minUp: 2, selector: {matchLabels: {tier: db}}}", "{" + web + "labels: {tier: db}}", true},
		{"{" + check + "selector: {matchLabels: {tier: db}}}", "{" + web + "labels: {tier: db}}", true},
		{"{kind: Freeze}", "{kind: Thaw}", true},
		{"{kind: Cluster, name: a, frozen: true}", "{kind: Cluster, name: a}", true},
		{"{kind: Gate, name: g, open: false}", "{kind: Gate, name: g, open: true}", true},
		{"{kind: Gate, name: g, open: true, for: 1m}", "{kind: Gate, name: g, open: true}", true},
		{"{kind: Gate, name: g, open: true}", "{kind: Gate, name: g, open: false}", false},
		{fmt.Sprintf(hold, "20"), "{kind: Release, machine: web-1-1}", true},
		{fmt.Sprintf(hold, "20"), fmt.Sprintf(hold, "10"), true},
		{fmt.Sprintf(hold, "10"), fmt.Sprintf(hold, "20"), false},
		{fmt.Sprintf(expedite, "gates"), fmt.Sprintf(expedite, "gates, stages"), true},
	} {
		s := settled(t, "{"+web+"replicas: 3}", c.live)
		if diff := compare(t, s, c.change); (diff.Loosenings == 1) != c.loosens || c.loosens && !diff.Differs() {
			t.Errorf("after %s, %s gives %+v", c.live, c.change, diff)
		}
		if diff := compare(t, s, c.live); diff.Differs() {
			t.Errorf("%s, sent again, gives %+v", c.live, diff)
		}
	}
}
