package nodes

import (
	"os"
	"strings"
	"testing"
)

const goodPool = `kind: Pool
name: workers
selector: {matchLabels: {worker: true}}
runs: kernel
target: 6.10
action: {reboots: true, program: [sleep, 1]}
`

func TestAFileIsReadAsItWasWritten(t *testing.T) {
	c := new(Config)
	text := "\ufeff" + strings.ReplaceAll("---\n"+goodPool+"---\n- {kind: Budget, name: b, maxDown: 10%}\n---\n# nothing\n", "\n", "\r\n")
	if err := c.read(strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	if p := c.pools[0]; p.Target != "6.10" || p.Selector.MatchLabels["worker"] != "true" || len(c.specs) != 2 {
		t.Errorf("got %+v, and %d specs", p, len(c.specs))
	}
}

func TestTheGuidesFileIsAccepted(t *testing.T) {
	guide, err := os.ReadFile("../../../../docs/guides/nodes.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(guide), "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	if err := new(Config).read(strings.NewReader(text)); err != nil {
		t.Error(err)
	}
}

func TestAFaultInTheFileIsNamed(t *testing.T) {
	const job = "job: {metadata: {namespace: n}, spec: {template: {spec: {containers: [{name: c}]}}}}"
	for _, c := range [][3]string{
		{"selector: {matchLabels: {worker: true}}", "selector: {}", "line 1: Pool workers: selector is missing"},
		{"matchLabels", "matchLabel", `unknown field "matchLabel"`},
		{"{matchLabels: {worker: true}}", "{matchExpressions: [{key: a, operator: Is}]}", "operator"},
		{"runs: kernel", "runs: kernal", "must be kubelet, kernel, os or noted"},
		{"sleep, 1", "sleep, $(FOLDOUT_NOD)", "action has $(FOLDOUT_NOD), and foldout sets no such variable"},
		{"program: [sleep, 1]", strings.Replace(job, "name: c", "name: c, args: [$(FOLDOUT_HOST)]", 1), "no such variable"},
		{"reboots: true, ", "", "action.reboots is missing"},
		{"program: [sleep, 1]", "", "needs a job or a program"},
		{"reboots: true", "reboots: true, " + job, "both a job and a program"},
		{"program: [sleep, 1]", strings.Replace(job, "spec: {", "spec: {backoffLimit: 3, ", 1), "runs one pod once"},
		{"program: [sleep, 1]", strings.Replace(job, "namespace: n", "", 1), "namespace is missing"},
		{"runs:", "drain: {timeout: 10}\nruns:", "is not a duration"},
		{"runs:", "strategy: {maxSurge: 1}\nruns:", "does not apply to a pool"},
		{"runs:", "name: again\nruns:", "already defined"},
		{"kind: Pool", "kind: Deployment", "takes only Pool, Budget and Fleet"},
		{"kind: Pool", goodPool + "---\nkind: Pool", "line 8: Pool workers is given twice"},
		{"kind: Pool", "{kind: Budget, name: b}\n---\nkind: Pool", "Budget b: maxDown"},
		{goodPool, "", "it has no Pool"},
		{goodPool, strings.Repeat("#\n", maxFileBytes), "longer than"},
	} {
		if err := new(Config).read(strings.NewReader(strings.Replace(goodPool, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("want %q, got %v", c[2], err)
		}
	}
}
