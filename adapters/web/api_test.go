package web

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/timeline"
)

const webSpec = `{"kind": "Deployment", "name": "web", "replicas": 2, "template": {"version": "v1"}}`

// shadowed is another controller's deployment of two machines, both of which must serve.
const shadowed = `[
	{"kind": "Deployment", "name": "prod/api", "replicas": 2, "template": {"version": "v2"}, "shadow": true},
	{"kind": "Set", "name": "prod/api-old", "deployment": "prod/api", "template": {"version": "v1"}},
	{"kind": "Set", "name": "prod/api-new", "deployment": "prod/api", "template": {"version": "v2"}},
	{"kind": "Machine", "name": "prod/api-a", "deployment": "prod/api", "set": "prod/api-old", "ready": true},
	{"kind": "Machine", "name": "prod/api-b", "deployment": "prod/api", "set": "prod/api-old", "ready": true}]`

func TestWhatIsPublishedCanBeReadAtOnce(t *testing.T) {
	c, _ := serveDaemon(t, Config{})
	c.expect(fleetPath+"events", webSpec, http.StatusOK, `"stored":1`, `"rejected":[]`)
	c.expect("/v1/fleets", "", http.StatusOK, `["default","other"]`)
	c.expect(fleetPath+"status?name=web", "", http.StatusOK, `"openCommands":2`)
	c.expect(fleetPath+"why?name=web-1-1", "", http.StatusOK, `"kind":"Machine"`, "by http")
	if log := c.expect(fleetPath+"log?kind=CreateMachine&kind=CreateSet", "", http.StatusOK); strings.Count(log, "\n") != 3 {
		t.Errorf("want a set and two machines: %s", log)
	}
	c.expect("/v1/fleets/other/status", "", http.StatusOK, `"deployments":[]`)
}

func TestRejectionsNameTheirEvents(t *testing.T) {
	c, _ := serveDaemon(t, Config{})
	c.expect(fleetPath+"events", `[`+webSpec+`, {"kind": "Machine", "title": "m"}, {"kind": "Machine"}]`, http.StatusBadRequest,
		`"stored":0`, `"index":1`, "title", `"index":2`, "name is missing")
	c.expect(fleetPath+"status", "", http.StatusOK, `"events":0`)

	answer := c.expect(fleetPath+"events", `[`+webSpec+`,
		{"kind": "Scale", "deployment": "web", "replicas": 3}, {"kind": "Scale", "deployment": "db", "replicas": 3},
		{"kind": "Machine", "name": "web-1-1", "version": 2}, {"kind": "Machine", "name": "web-1-1", "version": 1}]`, http.StatusUnprocessableEntity)
	var got receipt
	must(t, json.Unmarshal([]byte(answer), &got))
	if got.Stored != 5 || len(got.Rejected) != 1 || got.Rejected[0].Index != 2 || got.Rejected[0].Code != events.NotFound ||
		len(got.Skipped) != 1 || got.Skipped[0].Index != 4 {
		t.Errorf("got %+v", got)
	}
}

func TestBadRequestsSayWhatIsWrong(t *testing.T) {
	c, _ := serveDaemon(t, Config{})
	for _, bad := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"events", "{", http.StatusBadRequest, "must be an event in JSON"},
		{"events", "[]", http.StatusBadRequest, "empty"},
		{"events", strings.Repeat(" ", events.MaxMessageBytes+1), http.StatusRequestEntityTooLarge, "fewer events"},
		{"why", "", http.StatusBadRequest, "name is missing"},
		{"why?name=nobody", "", http.StatusUnprocessableEntity, "history has no machine"},
		{"status?at=noon", "", http.StatusBadRequest, "is not a time"},
		{"status?name=a&name=b", "", http.StatusBadRequest, "more than once"},
		{"log?mashine=a", "", http.StatusBadRequest, "no parameter"},
		{"log?last=-1", "", http.StatusBadRequest, "whole number"},
		{"log?all=perhaps", "", http.StatusBadRequest, "true or false"},
		{"log?kind=Explode", "", http.StatusBadRequest, "not a kind of decision"},
		{"timeline?lanes=5000", "", http.StatusBadRequest, "1 to 1000 lanes"},
	} {
		c.expect(fleetPath+bad.path, bad.body, bad.status, bad.want)
	}
	c.expect("/v1/fleets/mars/status", "", http.StatusNotFound, "only default, other")
	serveHistory(t, newRig(t)).expect(fleetPath+"events", webSpec, http.StatusForbidden, "only reads")
}

func TestALiveTimelineGainsEachBreachOnce(t *testing.T) {
	c, _ := serveDaemon(t, Config{})
	c.publish(shadowed)
	for i, next := range []string{
		`{"kind": "Machine", "name": "prod/api-a", "ready": true, "deleting": true}`,
		`{"kind": "Machine", "name": "prod/api-b", "ready": true, "deleting": true}`,
	} {
		c.publish(next)
		var v timeline.View
		eventually(t, "the breach is audited", func() bool {
			must(t, json.Unmarshal([]byte(c.expect(fleetPath+"timeline?deployment=api", "", http.StatusOK)), &v))
			return v.BreachCount > i
		})
		if last := v.Breaches[len(v.Breaches)-1]; !v.Live || v.BreachCount != i+1 || last.Machine != v.Lanes[i].Machine || last.Count != 1-i {
			t.Errorf("live %t, breaches %+v", v.Live, v.Breaches)
		}
	}
}
