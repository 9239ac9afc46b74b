package poller

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func wantReading(t *testing.T, probe Probe, good bool, want string) {
	t.Helper()
	report := read(t.Context(), Config{Gate: "g", Probe: probe, Every: 2 * time.Second, For: time.Minute}, time.Now())
	if report.Open != good || !strings.Contains(report.Reading, want) || strings.Contains(report.Reading, "secret") {
		t.Errorf("want open=%v on %q, got %v on %q", good, want, report.Open, report.Reading)
	}
}

// The answers of a real Prometheus are tested with the program. These are the ones that it is hard to get to give.
func TestOnlyAWholeAnswerWithinBoundsIsGood(t *testing.T) {
	vector := func(values ...string) string {
		for i, v := range values {
			values[i] = fmt.Sprintf(`{"metric": {"zone": "z%d"}, "value": [1, %q]}`, i, v)
		}
		return `{"status": "success", "data": {"resultType": "vector", "result": [` + strings.Join(values, ",") + `]}}`
	}
	for _, c := range []struct {
		status int
		body   string
		good   bool
		want   string
	}{
		{200, vector("0"), true, "0 is below 0.01"},
		{200, vector("0.001", "0.002"), true, "0.002 is below 0.01, the worst of 2 series: zone=z1"},
		{200, vector("0.001", "0.5", "0.02"), false, "0.5 is not below 0.01, the worst of 3 series: zone=z1"},
		{200, vector("0.01"), false, "is not below"},
		{200, vector("0", "NaN"), false, "NaN is not"},
		{200, vector("-Inf"), false, "-Inf is not"},
		{200, vector(), false, "empty answer"},
		{200, strings.Replace(vector("0"), `"data"`, `"warnings": ["store b is down"], "data"`, 1), false, "partial: store b is down"},
		{200, strings.Replace(vector("0"), `"value"`, `"histogram"`, 1), false, "other than numbers"},
		{200, vector("0")[:60], false, "cut short"},
		{200, "<html>Sign in</html>", false, "not that of the query API"},
		{302, "", false, "302 Found"},
		{503, vector("0"), false, "503"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/prefix/api/v1/query" || r.FormValue("query") != `a{b="c+d"}` || r.Header.Get("Authorization") != "Bearer secret" {
				t.Errorf("it was asked %v with %v", r.URL, r.Form)
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		probe, err := Prometheus(server.URL+"/prefix/?key=secret", `a{b="c+d"}`, Bounds{Below: new(0.01)}, func() (string, error) { return "secret", nil })
		if err != nil {
			t.Fatal(err)
		}
		wantReading(t, probe, c.good, c.want)
		server.Close()
		wantReading(t, probe, false, "no reading from Prometheus")
	}
}

func TestProgramsAreJudgedByTheirStatusAndTheirNumber(t *testing.T) {
	within := Bounds{Above: new(2.0), Below: new(5.0)}
	for _, c := range []struct {
		script string
		bounds Bounds
		good   bool
		want   string
	}{
		{"true", Bounds{}, true, "exit status 0"},
		{"echo one; echo HEALTH_OK", Bounds{}, true, "HEALTH_OK"},
		{"echo 3; echo no quorum >&2; exit 2", within, false, "exit status 2: no quorum"},
		{`printf '3\r\n'`, within, true, "3 is above 2 and below 5"},
		{"echo 2", within, false, "2 is not above 2"},
		{"true", within, false, "must print one number"},
		{"echo 9; echo 3", within, false, "must print one number"},
		{"kill -9 $$", Bounds{}, false, "killed"},
	} {
		probe, err := Program("sh", []string{"-c", c.script}, c.bounds)
		if err != nil {
			t.Fatal(err)
		}
		wantReading(t, probe, c.good, c.want)
	}
}

func TestAProgramThatHangsIsABadReading(t *testing.T) {
	probe, err := Program("sh", []string{"-c", "trap 'exit 0' TERM; sleep 600 & wait"}, Bounds{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := probe(ctx); err == nil || !strings.Contains(err.Error(), "in time") {
		t.Errorf("got %v", err)
	}
}
