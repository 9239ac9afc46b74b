package engine_test

import (
	"testing"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/events"
)

func TestObstaclesNameTheLimitInTheWayOfAValidRequest(t *testing.T) {
	s := newScript(t)
	s.run("given Deployment w 3 {strategy: {maxUnavailable: 3}}\nBudget {name: b, maxDown: 1}\nseen w1\nwant b: down=1")
	reasons, err := engine.Obstacles(s.state, &events.Request{ID: "r", Machines: []string{"w2"}})
	if err != nil || len(reasons) != 1 || reasons[0].Code != events.OverBudget || reasons[0].Owner != "b" {
		t.Errorf("got %+v, %v", reasons, err)
	}
	if _, err := engine.Obstacles(s.state, &events.Request{Machines: []string{"w2"}}); err == nil {
		t.Error("a request without an id is not refused")
	}
}
