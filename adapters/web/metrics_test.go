package web

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"go.yaml.in/yaml/v3"
)

// troubledFleet has an overdue command, a rejected event, a blocked repair, and a request that a budget holds back.
func troubledFleet(t *testing.T) (metrics string) {
	c, _ := serveDaemon(t, Config{})
	c.publish(`[{"kind": "Fleet", "maxDisrupted": 5},
		{"kind": "Deployment", "name": "web", "replicas": 2, "template": {"version": "v1"}, "commandTimeout": "1ms"},
		{"kind": "HealthCheck", "name": "pulse", "deployment": "web", "maxUnhealthy": 0}]`)
	c.publish(`{"kind": "Machine", "name": "web-1-1", "ready": true, "marks": {"repair": true}}`)
	c.publish(`[{"kind": "Machine", "name": "a", "ready": true, "labels": {"rack": "1"}},
		{"kind": "Machine", "name": "b", "labels": {"rack": "2"}}, {"kind": "Machine", "name": "c", "labels": {"rack": "3"}},
		{"kind": "Budget", "name": "racks", "machines": ["a", "b", "c"], "per": "rack", "maxGroupsDown": 1},
		{"kind": "Request", "id": "bios", "by": "ana", "machines": ["a"]}]`)
	c.expect(fleetPath+"events", `{"kind": "Pause", "deployment": "db"}`, http.StatusUnprocessableEntity)
	eventually(t, "the other creation is overdue", func() bool {
		metrics = c.expect("/metrics", "", http.StatusOK)
		return strings.Contains(metrics, `foldout_commands_overdue{fleet="default"} 1`)
	})
	return metrics
}

func TestMetricsShowTrouble(t *testing.T) {
	metrics := troubledFleet(t)
	for _, want := range []string{
		`fleet_ready{fleet="other"} 1`,
		`lag_messages{fleet="default"} 0`,
		`events_rejected_total{fleet="default"} 1`,
		`commands_open{fleet="default"} 1`,
		`deployment_floor{deployment="web",fleet="default"} 2`,
		`deployment_ceiling{deployment="web",fleet="default"} 3`,
		`deployment_serving{deployment="web",fleet="default"} 0`,
		`check_repairs_blocked{check="pulse",fleet="default"} 1`,
		`budget_members{budget="racks",fleet="default"} 3`,
		`budget_groups_down{budget="racks",fleet="default"} 2`,
		`budget_taken{budget="racks",fleet="default"} 0`,
		`budget_exceeded{budget="racks",fleet="default"} 1`,
		`requests{fleet="default",state="Waiting"} 1`,
		`decision_latency_seconds_count{fleet="other"} 0`,
	} {
		if !strings.Contains(metrics, "\nfoldout_"+want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
	for _, name := range []string{"deployment_stuck_seconds", "deployment_waiting_seconds", "decision_latency_seconds_count"} {
		if !regexp.MustCompile(`\nfoldout_` + name + `\{.*"default".*\} [0.]*[1-9]`).MatchString(metrics) {
			t.Errorf("%s is not above 0", name)
		}
	}
	if strings.Contains(metrics, "web-1") {
		t.Error("a label names a machine or a set")
	}
}

func TestAlertRulesAndDocsNameTheMetricsThatExist(t *testing.T) {
	driver, page := &Probes{mux: startingRoutes()}, httptest.NewRecorder()
	driver.ServeDriver("default", func() error { return nil })
	driver.mux.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	metrics := troubledFleet(t)
	text, err := os.ReadFile("../../examples/prometheus/alerts.yml")
	must(t, err)
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	must(t, yaml.Unmarshal(text, &file))
	for _, rule := range file.Groups[0].Rules {
		names := regexp.MustCompile(`foldout_\w+`).FindAllString(rule.Expr, -1)
		if len(names) == 0 && !strings.Contains(rule.Expr, "up{") {
			t.Errorf("%s names no metric", rule.Alert)
		}
		for _, name := range names {
			if !strings.Contains(metrics+page.Body.String(), "\n"+name+"{") {
				t.Errorf("%s names %s, which does not exist", rule.Alert, name)
			}
		}
	}
	manual, err := os.ReadFile("../../docs/reference/http.md")
	must(t, err)
	for _, match := range regexp.MustCompile(`# TYPE foldout_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		if !strings.Contains(string(manual), "`"+match[1]+"`") {
			t.Errorf("docs/reference/http.md does not list %s", match[1])
		}
	}
}

func TestAHaltedFleetShowsAndLeavesTheOthersReady(t *testing.T) {
	c, d := serveDaemon(t, Config{})
	c.publish(webSpec)
	js, err := jetstream.New(d.Conn())
	must(t, err)
	must(t, js.DeleteStream(t.Context(), "FOLDOUT_default_EVENTS"))
	eventually(t, "the fleet halts", func() bool {
		return strings.Contains(c.expect("/metrics", "", http.StatusOK), `foldout_fleet_halted{fleet="default"} 1`)
	})
	c.expect("/readyz", "", http.StatusOK, `"ready":1`, `"halted":1`)
	c.expect(fleetPath+"status", "", http.StatusServiceUnavailable, "halted")
	c.expect("/v1/fleets/other/status", "", http.StatusOK)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	if _, err := exec.LookPath("promtool"); err != nil {
		t.Skip("promtool is not installed")
	}
	for _, args := range [][]string{{"check", "rules", "alerts.yml"}, {"test", "rules", "alerts_test.yml"}} {
		promtool := exec.Command("promtool", args...)
		promtool.Dir = "../../examples/prometheus"
		if output, err := promtool.CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, output)
		}
	}
	rules, err := os.ReadFile("../../examples/prometheus/alerts.yml")
	must(t, err)
	cases, err := os.ReadFile("../../examples/prometheus/alerts_test.yml")
	must(t, err)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllSubmatch(rules, -1) {
		if !strings.Contains(string(cases), `'{alertname="`+string(alert[1])+`"`) {
			t.Errorf("no case makes %s fire", alert[1])
		}
	}
}
