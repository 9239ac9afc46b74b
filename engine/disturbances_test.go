package engine_test

import "slices"

// A pattern stands for many statements of a script. Up to three of its options take the
// place of "…", <a|b> is either, and @machine and the like are drawn from the fleet as it stands.
type pattern struct {
	text    string
	options []string
}

// The options of any report.
var origins = []string{"source: <s|t>", "uid: <a|b>", "version: <1|2|3>", "created: <@earlier|@now|@soon>", "gone: true"}

var reports = []pattern{
	{text: "<seen|ready|ready|gone> @machine"},
	{text: "<up|down|silent|cordoned|degraded> @node"},
	{"Machine {name: @machine, ready: <true|true|false>, …}", slices.Concat(origins, []string{
		"deployment: @group, set: @set", "node: <@other|@fresh>", "zone: <a|b>", "labels: {rack: <a|b>}", "cluster: c", "provisioned: @now",
		"marks: {<delete|repair|skipRepair>: <true|true|false>}", "readySince: @earlier", "available: <true|false>", "message: hot",
		"conditions: [{type: <Ready|Disk>, status: <true|false>, since: <@earlier|@now>}]", "<creating|updating|deleting|repairing>: true", "command: @command",
	})},
	{"Machine {name: <@machine|@machine|@fresh>, deployment: @group, set: @set, ready: <true|false>, …}", origins},
	{"Machine {name: @machine, source: s, uid: <a|b>, version: <1|2|3>, created: <@earlier|@now>, <gone|ready>: true}", nil},
	{"Node {name: @node, pool: @pool, running: <v1|v2>, …}", slices.Concat(origins, []string{
		"desired: <v1|v2|v3>", "state: <Done|Working|Degraded|Unreconcilable>", "<cordoned|unfit|last>: true", "zone: <a|b>", "labels: {rack: <a|b>}",
		"conditions: [{type: Ready, status: <true|false|Unknown>, since: <@earlier|@now>}]", "message: <hot|cold>", "drainedFor: @request", "command: @command",
	})},
	{"Node {name: <@node|@node|@fresh>, pool: <@group|@pool>, running: v1, source: s, uid: <a|b>, version: <1|2|3>, created: <@earlier|@now>, gone: <true|false|false>}", nil},
	{"Set {name: <@set|@set|@fresh>, deployment: @group, template: <@template|@template|{version: v2}>, …}", slices.Concat(origins, []string{"intended: <0|1|2|3>", "missing: 1"})},
	{"Label {machine: @machine, <labels: {rack: <a|b>}|labels: {zone: <a|b>}|remove: [rack]>, uid: <''|''|a>}", nil},
}

var workersWords = []pattern{
	{text: "Result {command: @command, outcome: Started}"},
	{text: "Result {command: @command, outcome: Started}; Result {command: @command, outcome: Started}; outage"},
	{text: "Result {command: @command, outcome: <Started|Checkpoint|Progress>, message: draining}"},
	{text: "Result {command: @command, outcome: Started}; wait 0s; Result {command: @command, outcome: Checkpoint}"},
	{text: "Result {command: @command, outcome: <Done|Failed|Failed|FailedNoEffect|Unknown|Withdrawn>, message: <''|oops>}"},
	{text: "updated @machine"},
}

var passingTime = []pattern{
	{text: "wait <10s|1m|5m|10m|30m|1h|1h|49h>"},
	{text: "play <1m|2m|3m|10m>"},
	{text: "<late 2m|clock @earlier|clock @later|broken v2>"},
}

var steering = []pattern{
	{text: "<|unconfirmed >Scale {deployment: @group, replicas: <0|1|2|3|4|6>}"},
	{text: "<|unconfirmed ><Pause|Resume|Resume|Rollback|TakeOver> {deployment: @group, by: ann}"},
	{text: "<|unconfirmed >Restart {deployment: @group, id: <one|two>}"},
	{text: "<|unconfirmed >Promote {deployment: @group, stage: <@stage|@stage|1|3>, set: <''|@current|@set>, by: ann}"},
	{text: "Expedite {deployment: @group, <cancel: true|skip: [<window|gates|after|stages>], note: urgent, until: <@now|@soon|@later|2027-01-01T00:00:00Z>>}"},
}

var machineActions = []pattern{
	{text: "<Hold|Release|Remove|Exclude|Include> {machine: @machine, by: ann}"},
	{text: "Hold {machine: @machine, by: ann, note: wait, until: @soon}"},
	{text: "Abandon {id: <@command|@command|@machine|@request>, by: ann, note: lost}"},
}

var fleetChanges = []pattern{
	{text: "<Freeze|Thaw|Thaw> {by: ann}"},
	{text: "Fleet {maxDisrupted: <0|1|2>, source: <''|foldout-drive>}"},
	{"Gate {name: g, open: <true|false>, …}", []string{"<for: 5m|until: @soon|until: @now>", "reading: fine", "note: alarm", "version: <1|2>"}},
	{"Cluster {name: c, …}", []string{"frozen: true", "starting: true", "upSince: @earlier", "gone: true", "version: <1|2>", "source: s"}},
	{"HealthCheck {name: h, nodeConditions: [{type: Ready, status: <false|Unknown>, timeout: 1m}], machineConditions: [{type: Ready, status: false, timeout: 5m}], …}", []string{
		"deployment: @group", "repair: Command<|, maxAttempts: 1|, maxAttempts: 1, then: <Replace|Exclude>>", "shadow: true", "source: s",
	}},
	{text: "Pool {name: p, target: v1}; Node {name: @node, pool: p, running: v1}; Pool {name: p, target: v2}"},
}

var sharingChanges = []pattern{
	{"Request {id: <@fresh|@fresh|@request>, by: bob, machines: [<@machine|@other|@machine, @other>], …}", []string{"priority: <0|5|-5>", "expected: 5m", "until: @soon", "note: bios", "drain: <true|false>"}},
	{text: "Request {id: @fresh, by: bob, machines: [@other]}"},
	{text: "Return {id: @request, <failed|ifWaiting>: <true|false>}"},
	{"Budget {name: <limit-1|limit-2>, <maxDown: <1|2|50%>|minUp: 1|quorum: true|maxTaken: 1|per: <zone|rack>, <maxGroupsDown|maxDown>: 1>, …}", []string{
		"by: ann", "source: s", "version: <1|2>", "<deployment: @group|machines: [@machine, @other]|selector: {matchLabels: {zone: a}}|selector: {matchExpressions: [{key: zone, operator: <In|NotIn>, values: [a, b]}]}>",
	}},
}

var listings = []pattern{
	{"InventoryBegin {id: i, source: <s|''>, …}<||; ready @machine; InventoryComplete {id: i}>", inventoryOptions},
	{"InventoryBegin {id: i, source: s, …}; Machine {name: @machine, source: s, ready: true, version: <1|2>}; Node {name: @node, source: s, pool: @pool, running: v1}; InventoryComplete {id: i}", inventoryOptions},
	{text: "<InventoryComplete|InventoryComplete|Abandon> {id: i}"},
	{text: "InventoryComplete {id: i}"},
	{text: `raw <observed|request> "{"`},
}

var inventoryOptions = []string{"scope: [@group]", "fresh: true", "covers: [<Machine|Node|Machine, Node|Set|Deployment, Pool|HealthCheck, Cluster>]"}

var controlChanges = []string{
	"<shadow|shadow|frozen>: <true|false>", "commandTimeout: <1m|10m>", "cluster: c", "encoding: json", "<gone: true|source: s|source: foldout-drive|version: <1|2>>",
}

var strategyChanges = []string{
	"paused: <true|false>", "strategy.maxUnavailable: <0|1|2|50%|100%>", "strategy.after: [@group]", "strategy.maxPerHour: <1|2>",
	"strategy.zoneLabel: <zone|rack>", "strategy.priority: <5|-5>", "strategy.gates: [g]",
	"strategy.windows: [{<start: '12:10', end: '13:00'|start: '22:00', end: '12:05'|start: '13:00', end: '14:00', days: [Mon], timeZone: Europe/Berlin>}]",
	"strategy.stages: [{machines: 1, <soak: 5m|manual: true|soak: 5m, gatesStayOpen: true|selector: {matchLabels: {zone: a}}>}<|, {machines: 50%}>]",
	"strategy.failureStop: {<maxFailures: <1|2|50%>|progressDeadline: 10m>, rollback: <true|false>}<||, strategy.excludeAfter: 5m, strategy.maxExcluded: <1|50%>>",
}

// specChanges holds, for each kind of spec, the fields that may be replaced.
var specChanges = map[string][]string{
	"Deployment": slices.Concat(controlChanges, strategyChanges, []string{
		"template: {version: <v1|v2|v3><||, image: b>}", "<replicas: <0|1|3|5>|replicaRange: {min: 2, max: 4}>", "labels: {rack: <a|b>}", "minReady: <0s|1m>",
		"rolloutAfter: <@now|@soon>", "maxRepairs: 1", "createdBy: <capi|''>", "strategy.type: <RollingUpdate|OnDelete|InPlace>", "strategy.maxSurge: <0|1|2>",
		"strategy.deleteOrder: <Oldest|Newest>", "strategy.inPlace: [version]", "strategy.gatedFields: [<version|image>]",
	}),
	"Pool": slices.Concat(controlChanges, strategyChanges, []string{
		"target: <v1|v2|v3>", "lastGood: v1", "nodes: <2|9>", "executor: <fleetlock|kubernetes-nodes>",
	}),
	"HealthCheck": slices.Concat(controlChanges, []string{
		"startupTimeout: <0s|1m>", "<maxUnhealthy: <1|50%|100%>|unhealthyRange: {min: <1|2>, max: 3}>", "maxInFlight: 1", "repair: <Replace|Command>", "maxAttempts: <1|2>",
		"zoneLabel: zone", "then: <Replace|Exclude>", "selector: {matchLabels: {rack: a}}", "executor: ssh",
	}),
	"Budget": {"maxDown: <1|2|50%>", "minUp: 1", "quorum: true", "maxTaken: 1", "per: <zone|rack>", "maxGroupsDown: <1|2>", "<gone: true|source: foldout-drive|version: <1|2>>"},
}
