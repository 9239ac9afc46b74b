package events

import (
	"reflect"
	"strings"
	"testing"
)

var valid = []string{
	`{"kind": "Deployment", "name": "ns/w", "replicas": 0, "template": {"version": 1.10, "disks": [{"gb": 80}]}, "minReady": "30s", "strategy": {
		"maxSurge": "25%", "maxUnavailable": 1, "stages": [{"machines": 5, "soak": "1h"}, {"machines": "1%"}],
		"windows": [{"days": ["Sat"], "start": "22:00", "end": "24:00"}], "failureStop": {"maxFailures": 1}}}`,
	`{"kind": "Deployment", "name": "w", "gone": true}`,
	`{"kind": "Pool", "name": "p", "target": "c", "executor": "ssh_1"}`,
	`{"kind": "HealthCheck", "name": "h", "nodeConditions": [{"type": "Ready", "status": false, "timeout": 0}], "selector": {"matchLabels": {"a": ""}}}`,
	`{"kind": "Machine", "name": "m", "uid": "u", "version": 3, "created": "2026-01-05T12:00:00+01:00", "marks": {"delete": true}}`,
	`{"kind": "Node", "name": "n", "state": "Degraded", "conditions": [{"type": "Ready", "status": "Unknown"}]}`,
	`{"kind": "Result", "command": "c", "outcome": "Failed", "message": "two\nlines"}`,
	`{"kind": "InventoryBegin", "id": "i", "scope": ["w"], "covers": ["Machine"]}`,
}

func TestValidateAccepts(t *testing.T) {
	for _, text := range valid {
		if fault := firstFault(text); fault != "" {
			t.Errorf("%s: %s", text, fault)
		}
	}
}

func TestValidateNamesTheField(t *testing.T) {
	const deployment = `Deployment", "name": "w", "template": {"v": 1}, `
	for _, c := range []struct{ event, want string }{
		{`Machine"`, "name is missing"},
		{`Machine", "name": "a\u001b[2J"`, "name holds a control character"},
		{`Machine", "name": " a"`, "name begins or ends with a space"},
		{`Machine", "name": "` + strings.Repeat("n", MaxNameBytes+1) + `"`, "name is 321 bytes long"},
		{`Machine", "name": "m", "version": -1`, "version must not be negative"},
		{`Machine", "name": "m", "labels": {"a": "b\tc"}`, "labels.a holds a control character"},
		{`Node", "name": "n", "conditions": [{"type": "Ready", "status": "Maybe"}]`, "conditions[0].status is"},
		{`Result", "command": "c", "outcome": "Superseded"`, "outcome is"},
		{`Freeze", "note": "` + strings.Repeat("n", MaxTextBytes+1) + `"`, "note is 4097 bytes long"},
		{`Scale", "deployment": "w"`, "replicas is missing"},
		{`Hold", "machine": "m"`, "by is missing"},
		{`Promote", "deployment": "w"`, "stage is 0"},
		{`InventoryBegin", "id": "i", "covers": ["Pod"]`, "covers[0] is"},
		{`Deployment", "name": "w"`, "template is missing"},
		{`Deployment", "name": "w", "template": {"v": "` + strings.Repeat("v", MaxTemplateBytes) + `"}`, "template is 65537 bytes long"},
		{deployment + `"replicas": 1000001`, "replicas is 1000001"},
		{deployment + `"executor": "a.>"`, "executor must be"},
		{deployment + `"minReady": "-1s"`, "minReady must be"},
		{deployment + `"strategy": {"maxSurge": "12.5%"}`, "strategy.maxSurge is"},
		{deployment + `"strategy": {"maxUnavailable": -1}`, "strategy.maxUnavailable is"},
		{deployment + `"strategy": {"type": "OnDelete", "inPlace": ["v"]}`, "strategy.inPlace has no effect"},
		{deployment + `"strategy": {"stages": [{"machines": 0}]}`, "strategy.stages[0].machines must be at least 1"},
		{deployment + `"strategy": {"stages": [{"machines": 2}, {"machines": 1}]}`, "strategy.stages[1].machines is below"},
		{deployment + `"strategy": {"failureStop": {"rollback": true}}`, "strategy.failureStop needs"},
		{deployment + `"strategy": {"windows": [{"start": "24:00", "end": "01:00"}]}`, "strategy.windows[0].start must be"},
		{deployment + `"strategy": {"windows": [{"start": "01:00", "end": "02:00", "timeZone": "Local"}]}`, "strategy.windows[0].timeZone must"},
		{deployment + `"strategy": {"priority": 101}`, "strategy.priority"},
		{`Budget", "name": "b"`, "maxDown is missing"},
		{`Budget", "name": "b", "maxDown": 1, "machines": []`, "machines is empty"},
		{`Budget", "name": "b", "maxDown": 1, "selector": {}`, "selector is empty"},
		{`Budget", "name": "b", "maxDown": "101%"`, "maxDown must not be above"},
		{`Budget", "name": "b", "maxGroupsDown": 1`, "maxGroupsDown needs per"},
		{`Budget", "name": "b", "maxDown": 1, "maxTaken": 2`, "maxTaken is 2, which contradicts"},
		{`Budget", "name": "b", "machines": ["a"], "minUp": 2`, "minUp is 2, which contradicts"},
		{`Request", "id": "r", "by": "a", "machines": []`, "machines is empty"},
		{`Request", "id": "r", "by": "a", "machines": ["m", "m"]`, `machines lists "m" twice`},
		{`Request", "id": "r", "by": "a", "machines": [` + strings.Repeat(`"m", `, 500) + `"m"]`, "machines has 501"},
		{`Return"`, "id is missing"},
		{`Pool", "name": "p", "strategy": {"maxSurge": 1}`, "strategy.maxSurge does not apply"},
		{`HealthCheck", "name": "h", "unhealthyRange": {"min": 2, "max": 1}`, "unhealthyRange.max is 1"},
		{`HealthCheck", "name": "h", "selector": {"matchExpressions": [{"key": "k", "operator": "In"}]}`, "selector.matchExpressions[0].values go with"},
	} {
		if got := firstFault(`{"kind": "` + c.event + `}`); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: want %q, got %q", clip(c.event), c.want, got)
		}
	}
}

func TestAmountRounds(t *testing.T) {
	for a, want := range map[Amount][2]int{"": {7, 7}, "3": {3, 3}, "25%": {2, 3}, "20%": {2, 2}, "1%": {0, 1}, "0%": {0, 0}} {
		if got := [2]int{a.RoundDown(10, 7), a.RoundUp(10, 7)}; got != want {
			t.Errorf("%q of 10: got %v, want %v", a, got, want)
		}
	}
}

func TestTemplateFlattensAndDiffs(t *testing.T) {
	var from Template
	if err := from.UnmarshalJSON([]byte(`{"version": 1.10, "disks": [{"gb": 80}], "blank": "", "none": null}`)); err != nil {
		t.Fatal(err)
	}
	got := from.Diff(Template{"version": "1.1", "image": "new", "other": ""})
	if want := []Change{{"disks[0].gb", "80", ""}, {"image", "", "new"}, {"version", "1.10", "1.1"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSelectorMatches(t *testing.T) {
	lookup := func(key string) (string, bool) { return "a", key == "set" }
	for _, c := range []struct {
		Requirement
		want bool
	}{
		{Requirement{"set", "In", []string{"a"}}, true}, {Requirement{"set", "In", []string{"b"}}, false},
		{Requirement{"set", "NotIn", []string{"a"}}, false}, {Requirement{"unset", "NotIn", []string{"a"}}, true},
		{Requirement{"unset", "Exists", nil}, false}, {Requirement{"unset", "DoesNotExist", nil}, true},
	} {
		if got := (Selector{MatchExpressions: []Requirement{c.Requirement}}).Matches(lookup); got != c.want {
			t.Errorf("%v: got %v", c.Requirement, got)
		}
	}
	if (Selector{MatchLabels: map[string]string{"unset": "a"}}).Matches(lookup) {
		t.Error("an absent label matches")
	}
}
