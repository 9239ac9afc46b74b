package web

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/foldout-dev/foldout/adapters/daemon"
	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/timeline"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("foldout_"+name, help, append([]string{"fleet"}, labels...), nil)
}

// No label names a machine or a set, so the number of series follows the number of specs.
var (
	fleetReady      = describe("fleet_ready", "1 if the engine has caught up with its decisions, and can store more.")
	fleetFailing    = describe("fleet_failing", "1 if a write has failed or hangs, and none has worked since.")
	fleetHalted     = describe("fleet_halted", "1 if the engine has stopped for good. The daemon's log says why.")
	fleetFrozen     = describe("fleet_frozen", "1 if an operator has frozen the fleet.")
	lagMessages     = describe("lag_messages", "Stored messages that the engine has yet to plan after.")
	lagSeconds      = describe("lag_seconds", "Age of the oldest such message.")
	messagesTotal   = describe("messages_total", "Messages of events folded.")
	rejectedTotal   = describe("events_rejected_total", "Events rejected.")
	commandsTotal   = describe("commands_total", "Commands issued.")
	commandsOpen    = describe("commands_open", "Commands that are not settled.")
	commandsOverdue = describe("commands_overdue", "Open commands that have passed their timeout.")
	disrupted       = describe("machines_disrupted", "Machines being deleted, updated or repaired, or borrowed.")
	disruptedLimit  = describe("machines_disrupted_limit", "The fleet's cap on those, if it has one.")

	machines       = describe("deployment_machines", "Machines, with those ordered and those leaving.", "deployment")
	serving        = describe("deployment_serving", "Machines that serve.", "deployment")
	outdated       = describe("deployment_outdated", "Machines not on the current set or config.", "deployment")
	replicas       = describe("deployment_replicas", "Machines wanted. Pools have none.", "deployment")
	floor          = describe("deployment_floor", "The fewest machines that a rollout may leave serving.", "deployment")
	ceiling        = describe("deployment_ceiling", "The most machines that may exist. Pools have none.", "deployment")
	excluded       = describe("deployment_excluded", "Members that are set aside, of an InPlace deployment or a pool.", "deployment")
	shadow         = describe("deployment_shadow", "1 if another controller is in charge.", "deployment")
	rolloutHalted  = describe("deployment_halted", "1 after a failure stop, until the template changes or someone resumes.", "deployment")
	stuckSeconds   = describe("deployment_stuck_seconds", "Time spent waiting for machines since the last progress. Waits that policy imposes count as 0.", "deployment")
	waitingSeconds = describe("deployment_waiting_seconds", "Time spent waiting for the present reason, if there is one.", "deployment", "reason")

	checkMachines   = describe("check_machines", "Machines that the health check covers.", "check")
	checkHealthy    = describe("check_healthy", "Machines that it finds healthy.", "check")
	checkLimit      = describe("check_max_unhealthy", "The most that may be other than healthy for repair to go on.", "check")
	repairsInFlight = describe("check_repairs_in_flight", "Repairs under way.", "check")
	repairsBlocked  = describe("check_repairs_blocked", "Unhealthy machines that are not being repaired.", "check")

	budgetMembers    = describe("budget_members", "Machines that the budget covers.", "budget")
	budgetDown       = describe("budget_down", "Members that do not serve, whatever the cause.", "budget")
	budgetTaken      = describe("budget_taken", "Members that are down because foldout ordered or granted it.", "budget")
	budgetGroupsDown = describe("budget_groups_down", "Values of its per label that have a member down.", "budget")
	budgetExceeded   = describe("budget_exceeded", "1 if more are down than it allows, as faults can bring about.", "budget")

	requests       = describe("requests", "Requests that wait, or are granted.", "state")
	requestWaiting = describe("request_longest_wait_seconds", "How long the oldest waiting request has waited.")
	loansOverdue   = describe("requests_overdue", "Granted requests that have had their machines for longer than they expected.")
)

type metrics struct {
	registry *prometheus.Registry
	latency  *prometheus.HistogramVec
}

func newMetrics() *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "foldout_decision_latency_seconds",
		Help:    "Time from the storing of a record's first message until its commands are relayed.",
		Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60},
	}, []string{"fleet"})}
	m.registry.MustRegister(m.latency, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) handler(site Site) http.HandlerFunc {
	if site.Daemon != nil {
		for _, name := range site.names() {
			m.latency.WithLabelValues(name) // so that the series exist before the first event
			m.registry.MustRegister(fleetCollector{site.Daemon, name})
		}
	}
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{Timeout: 3 * probeTimeout}).ServeHTTP
}

// A fleetCollector reads a fleet's counters at each scrape.
type fleetCollector struct {
	daemon *daemon.Daemon
	fleet  string
}

// Describe sends nothing, which lets every fleet's collector share the same names.
func (fleetCollector) Describe(chan<- *prometheus.Desc) {}

func (c fleetCollector) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	vitals, r := c.daemon.Vitals(ctx, c.fleet), &readings{fleet: c.fleet}
	r.flag(fleetReady, vitals.Ready)
	r.flag(fleetHalted, vitals.Halted)
	r.flag(fleetFailing, vitals.Trouble != "")
	// An engine that is stuck on its disk keeps its state to itself.
	if vitals.Ready {
		src, _ := c.daemon.Source(c.fleet)
		r.gauge(lagMessages, int(vitals.Lag))
		r.seconds(lagSeconds, events.Duration(vitals.LagAge))
		src.Live(func(s *state.State) { r.addFleet(s, events.TimeOf(time.Now())) })
	}
	for _, metric := range r.metrics {
		out <- metric
	}
}

// readings are gathered first and sent later, since the engine waits while its state is read.
type readings struct {
	fleet   string
	metrics []prometheus.Metric
}

func (r *readings) addFleet(s *state.State, now events.Time) {
	r.add(messagesTotal, prometheus.CounterValue, float64(s.Position().Through))
	r.add(commandsTotal, prometheus.CounterValue, float64(s.Position().Commands))
	r.add(rejectedTotal, prometheus.CounterValue, float64(s.Fleet().Rejected))
	r.flag(fleetFrozen, s.Fleet().Frozen != nil)
	r.gauge(commandsOpen, s.Attention().Open)
	r.gauge(commandsOverdue, s.Attention().Overdue.Len())
	r.gauge(disrupted, s.Disrupted())
	if limit := s.Fleet().MaxDisrupted; limit > 0 {
		r.gauge(disruptedLimit, limit)
	}
	for _, d := range s.Deployments() {
		r.addBudget(s, d)
		r.addProgress(s, d, now)
	}
	for _, c := range s.Checks() {
		name, h := c.Spec.Name, s.Health(c)
		r.gauge(checkMachines, h.Expected, name)
		r.gauge(checkHealthy, h.Healthy, name)
		r.gauge(checkLimit, h.Limit, name)
		r.gauge(repairsInFlight, h.InFlight, name)
		r.gauge(repairsBlocked, s.Coverage(name).Untreated.Len(), name)
	}
	for _, b := range s.Budgets() {
		name, total := b.Spec.Name, s.Total(b)
		r.gauge(budgetMembers, total.Members, name)
		r.gauge(budgetDown, total.Down.Len(), name)
		r.gauge(budgetTaken, total.Taken, name)
		if r.flag(budgetExceeded, engine.Exceeded(s, b), name); b.Spec.Per != "" {
			r.gauge(budgetGroupsDown, total.GroupsDown, name)
		}
	}
	r.addRequests(s, now)
}

func (r *readings) addRequests(s *state.State, now events.Time) {
	waiting, granted, overdue, oldest := 0, 0, 0, now
	for _, request := range s.Requests() {
		if request.Loan == nil {
			waiting, oldest = waiting+1, min(oldest, request.Asked.At)
		} else if granted++; request.Loan.Overdue {
			overdue++
		}
	}
	r.gauge(requests, waiting, string(events.RequestWaiting))
	r.gauge(requests, granted, string(events.RequestGranted))
	r.gauge(loansOverdue, overdue)
	r.seconds(requestWaiting, now.Sub(oldest))
}

func (r *readings) addBudget(s *state.State, d *state.Deployment) {
	counts := timeline.CountsOf(s, d)
	r.gauge(machines, counts.Machines, d.Name)
	r.gauge(serving, counts.Serving, d.Name)
	r.gauge(floor, counts.Floor, d.Name)
	if !d.Replaces() {
		r.gauge(excluded, s.Members(d.Name).Excluded.Len(), d.Name)
	}
	if d.Pool {
		r.gauge(outdated, counts.Machines-s.Slots(d).Updated, d.Name)
		return
	}
	r.gauge(outdated, s.Budget(d).Old, d.Name)
	r.gauge(replicas, d.Replicas, d.Name)
	r.gauge(ceiling, counts.Ceiling, d.Name)
}

func (r *readings) addProgress(s *state.State, d *state.Deployment, now events.Time) {
	r.flag(shadow, d.Spec.Shadow, d.Name)
	r.flag(rolloutHalted, d.Halt != nil, d.Name)
	var stuck events.Duration
	if d.Wait != nil && d.Advice == nil {
		r.seconds(waitingSeconds, now.Sub(d.WaitingSince), d.Name, string(d.Wait.Code))
		if d.Rollout.Stalled != 0 {
			stuck = now.Sub(s.WallOf(d.Rollout.Stalled))
		}
	}
	r.seconds(stuckSeconds, stuck, d.Name)
}

func (r *readings) gauge(desc *prometheus.Desc, n int, labels ...string) {
	r.add(desc, prometheus.GaugeValue, float64(n), labels...)
}

func (r *readings) seconds(desc *prometheus.Desc, d events.Duration, labels ...string) {
	r.add(desc, prometheus.GaugeValue, max(d, 0).Std().Seconds(), labels...)
}

func (r *readings) flag(desc *prometheus.Desc, set bool, labels ...string) {
	n := 0
	if set {
		n = 1
	}
	r.gauge(desc, n, labels...)
}

func (r *readings) add(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(desc, kind, value, append([]string{r.fleet}, labels...)...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	r.metrics = append(r.metrics, metric)
}
