package kube_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube"
	"github.com/foldout-dev/foldout/events"
)

const (
	beta1 = "cluster.x-k8s.io/v1beta1"
	beta2 = "cluster.x-k8s.io/v1beta2"
	pools = "machineconfiguration.openshift.io/v1"
)

// object decodes members written with single quotes, and with MC/ for OpenShift's annotation prefix.
func object(t *testing.T, apiVersion, kind, members string) kube.Object {
	t.Helper()
	o := kube.New(apiVersion, kind)
	text := strings.NewReplacer("'", `"`, "MC/", "machineconfiguration.openshift.io/").Replace("{" + members + "}")
	if err := json.Unmarshal([]byte(text), o); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return o
}

func dump(t *testing.T, objects ...kube.Object) (all []events.Event, warnings string) {
	t.Helper()
	d := kube.NewDump(func(w string) { warnings += w + "\n" })
	for _, o := range objects {
		if err := d.Add(o); err != nil {
			t.Fatal(err)
		}
	}
	all, err := d.Events(false)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range all {
		if err := events.Validate(e); err != nil {
			t.Errorf("%s: %v", e.About(), err)
		}
	}
	return all, warnings
}

// expect checks the named JSON fields of e, where null stands for an absent one.
func expect(t *testing.T, e events.Event, members string) {
	t.Helper()
	var got, want map[string]any
	text, err := json.Marshal(e)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte("{"+strings.ReplaceAll(members, "'", `"`)+"}"), &want); err != nil {
		t.Fatal(err)
	}
	for field, value := range want {
		if !reflect.DeepEqual(got[field], value) {
			t.Errorf("%s is %v, want %v, in %s", field, got[field], value, text)
		}
	}
}

func expectAll(t *testing.T, got []events.Event, want ...string) {
	t.Helper()
	if len(got) != len(want) {
		text, _ := json.Marshal(got)
		t.Fatalf("got %d events, want %d: %s", len(got), len(want), text)
	}
	for i, e := range got {
		expect(t, e, want[i])
	}
}

func at(clock string) string { return "'2026-03-01T" + clock + ":00Z'" }

// conds writes a list of conditions from entries such as "Ready True 10:05".
func conds(entries ...string) string {
	for i, entry := range entries {
		f := strings.Fields(entry)
		entries[i] = "{'type':'" + f[0] + "','status':'" + f[1] + "','lastTransitionTime':" + at(f[2]) + "}"
	}
	return "'conditions':[" + strings.Join(entries, ",") + "]"
}

func pool(t *testing.T, name, role string) kube.Object {
	t.Helper()
	return object(t, pools, "MachineConfigPool", "'metadata':{'name':'"+name+"'},'spec':{'nodeSelector':{'matchLabels':{'"+role+"':''}}}")
}

func ownedBy(kind, name string) string {
	return "'ownerReferences':[{'kind':'" + kind + "','name':'" + name + "','controller':true}]"
}
