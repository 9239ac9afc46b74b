package kube_test

import (
	"strings"
	"testing"

	"github.com/foldout-dev/foldout/adapters/kube"
)

func TestTranslation(t *testing.T) {
	const (
		meta       = `'metadata':{'name':'w','namespace':'ns','uid':'u','resourceVersion':'7'}`
		minimal    = `'template':{'spec':{'version':'v1'}}`
		deployment = `'source':'kubernetes','uid':'u','version':7,'name':'ns/w','cluster':'ns/c','replicas':5,'paused':false,'minReady':'30s','maxRepairs':'20%',
			'rolloutAfter':'2026-03-01T10:00:00Z','strategy':{'type':'RollingUpdate','maxSurge':'25%','maxUnavailable':1,'deleteOrder':'Oldest'},
			'template':{'version':'v1.34.0','infrastructureRef':'Metal.example.com/big','bootstrap.configRef':'Join/j'}`
		check = `'name':'ns/w','cluster':'ns/c','selector':{'matchLabels':{'a':'b'}},'startupTimeout':'0s','maxUnhealthy':'40%','unhealthyRange':{'min':1,'max':3},
			'repair':'Command','nodeConditions':[{'type':'Ready','status':'False','timeout':'5m0s'}]`
	)
	annotated := func(a string) string { return `'metadata':{'name':'w','annotations':{` + a + `}}` }
	joined := `'metadata':{'name':'m','creationTimestamp':` + at("10:00") + `},'status':{'nodeRef':{'name':'n'},`
	tests := []struct{ name, apiVersion, kind, object, want, warning string }{
		{"deployment v1beta2", beta2, "MachineDeployment", meta + `,'spec':{'clusterName':'c','replicas':5,'deletion':{'order':'Oldest'},'remediation':{'maxInFlight':'20%'},
			'rollout':{'after':` + at("10:00") + `,'strategy':{'type':'RollingUpdate','rollingUpdate':{'maxSurge':'25%','maxUnavailable':1}}},
			'template':{'spec':{'version':'v1.34.0','minReadySeconds':30,'infrastructureRef':{'apiGroup':'example.com','kind':'Metal','name':'big'},
			'bootstrap':{'configRef':{'apiGroup':'bootstrap.cluster.x-k8s.io','kind':'Join','name':'j'}}}}}`, deployment, ""},
		{"deployment v1beta1", beta1, "MachineDeployment", meta + `,'spec':{'clusterName':'c','replicas':5,'minReadySeconds':30,'rolloutAfter':` + at("10:00") + `,
			'strategy':{'type':'RollingUpdate','remediation':{'maxInFlight':'20%'},'rollingUpdate':{'maxSurge':'25%','maxUnavailable':1,'deletePolicy':'Oldest'}},
			'template':{'spec':{'version':'1.34.0','infrastructureRef':{'apiVersion':'example.com/v9','kind':'Metal','name':'big','namespace':'x'},
			'bootstrap':{'configRef':{'apiVersion':'bootstrap.cluster.x-k8s.io/v1beta1','kind':'Join','name':'j'}}}}}`, deployment, ""},
		{"absent replicas", beta2, "MachineDeployment", meta + `,'spec':{` + minimal + `}`, `'replicas':null,'frozen':null`, ""},
		{"autoscaled", beta2, "MachineDeployment", annotated(`'cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size':'2','cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size':'9'`) + `,'spec':{` + minimal + `}`, `'replicaRange':{'min':2,'max':9}`, ""},
		{"paused by presence", beta2, "MachineDeployment", annotated(`'cluster.x-k8s.io/paused':'false'`) + `,'spec':{` + minimal + `}`, `'frozen':true,'paused':false`, ""},
		{"OnDelete has no budgets", beta1, "MachineDeployment", meta + `,'spec':{'strategy':{'type':'OnDelete','rollingUpdate':{'maxSurge':3,'deletePolicy':'Newest'}},` + minimal + `}`, `'strategy':{'type':'OnDelete','deleteOrder':'Newest'}`, ""},

		{"check v1beta2", beta2, "MachineHealthCheck", meta + `,'spec':{'clusterName':'c','selector':{'matchLabels':{'a':'b'}},
			'checks':{'nodeStartupTimeoutSeconds':0,'unhealthyNodeConditions':[{'type':'Ready','status':'False','timeoutSeconds':300}]},
			'remediation':{'templateRef':{'kind':'Reboot'},'triggerIf':{'unhealthyLessThanOrEqualTo':'40%','unhealthyInRange':'[1-3]'}}}`, check, "add those files"},
		{"check v1beta1", beta1, "MachineHealthCheck", meta + `,'spec':{'clusterName':'c','selector':{'matchLabels':{'a':'b'}},'nodeStartupTimeout':'0s','maxUnhealthy':'40%',
			'unhealthyRange':'[1-3]','remediationTemplate':{'kind':'Reboot'},'unhealthyConditions':[{'type':'Ready','status':'False','timeout':'5m'}]}`, check, ""},

		{"cluster manifest", beta2, "Cluster", meta + `,'spec':{'paused':true},'status':{}`, `'frozen':true,'starting':null`, ""},
		{"cluster up", beta2, "Cluster", meta + `,'status':{` + conds("InfrastructureReady True 10:00", "ControlPlaneInitialized True 10:05") + `}`, `'starting':null,'upSince':` + at("10:05"), ""},
		{"cluster starting", beta2, "Cluster", meta + `,'status':{` + conds("InfrastructureReady True 10:00") + `}`, `'starting':true`, ""},

		{"new machine", beta2, "Machine", meta, `'creating':true,'available':false,'marks':{},'deployment':null`, ""},
		{"ready machine", beta2, "Machine", joined + conds("Ready True 10:03", "Available False 10:00", "InfrastructureReady True 10:02", "Paused False 10:00") + `}`,
			`'ready':true,'available':false,'creating':null,'node':'n','readySince':` + at("10:03") + `,'provisioned':` + at("10:02") + `,'conditions':[{'type':'InfrastructureReady','status':'True','since':` + at("10:02") + `}]`, ""},
		{"joined, never ready", beta2, "Machine", joined + conds("Ready Unknown 10:04", "Available False 10:00", "InfrastructureReady True 10:02") + `}`, `'creating':true`, ""},
		{"was ready", beta2, "Machine", joined + conds("Ready False 10:08", "Available False 10:08", "InfrastructureReady True 10:02") + `}`, `'creating':null`, ""},
		{"host came back", beta2, "Machine", joined + conds("Ready False 15:00", "Available False 15:00", "InfrastructureReady True 15:02") + `}`, `'creating':null`, ""},
		{"newer conditions win", beta1, "Machine", joined + conds("Ready True 10:03") + `,'v1beta2':{` + conds("Ready False 11:00", "Available False 11:00") + `}}`, `'ready':null,'available':false`, ""},
		{"legacy ready", beta1, "Machine", joined + conds("Ready True 10:03", "NodeHealthy True 10:04") + `}`, `'ready':true,'available':true`, ""},
		{"legacy with a sick node", beta1, "Machine", joined + conds("Ready True 10:03", "NodeHealthy False 11:00") + `}`, `'ready':null,'available':false`, ""},
		{"judged unhealthy", beta2, "Machine", joined + conds("HealthCheckSucceeded False 11:00") + `}`, `'repairing':true,'conditions':null`, ""},
		{"leftover remediation", beta2, "Machine", joined + conds("HealthCheckSucceeded True 11:00", "OwnerRemediated False 10:30") + `}`, `'repairing':null`, ""},
		{"message", beta2, "Machine", joined + `'conditions':[{'type':'Ready','status':'False','message':'* NodeHealthy:\n  * Node.Ready: no kubelet\n* Gate: shut'}]}`, `'message':'NodeHealthy: Node.Ready: no kubelet; Gate: shut'`, ""},
		{"marks", beta2, "Machine", annotated(`'cluster.x-k8s.io/delete-machine':'','cluster.x-k8s.io/remediate-machine':'','cluster.x-k8s.io/paused':''`), `'marks':{'delete':true,'repair':true,'skipRepair':true}`, ""},
		{"update hook", beta2, "Machine", annotated(`'runtime.cluster.x-k8s.io/pending-hooks':'Other,UpdateMachine'`), `'updating':true,'creating':null`, ""},
		{"deleting", beta2, "Machine", `'metadata':{'name':'m','deletionTimestamp':` + at("10:00") + `}`, `'deleting':true,'creating':null`, ""},

		{"unfit node", "v1", "Node", annotated("") + `,'spec':{'unschedulable':true},'status':{` + conds("DiskPressure Unknown 10:00") + `}`, `'unfit':true,'cordoned':true,'running':null,'state':null`, ""},
		{"memory pressure is fit", "v1", "Node", annotated("") + `,'status':{` + conds("MemoryPressure True 10:00") + `}`, `'unfit':null`, ""},
		{"no state", "v1", "Node", annotated(`'MC/currentConfig':'a','MC/desiredConfig':'a'`), `'state':'Working'`, ""},
		{"no desired config", "v1", "Node", annotated(`'MC/currentConfig':'a','MC/state':'Degraded','MC/reason':'disk'`), `'running':'a','desired':'(unset)','state':'Degraded','message':'disk'`, ""},
		{"layered node", "v1", "Node", annotated(`'MC/currentImage':'i'`), `'name':'w'`, "image layering"},

		{"pool", pools, "MachineConfigPool", annotated("") + `,'spec':{'configuration':{'name':'b'},'maxUnavailable':'10%'},'status':{'configuration':{'name':'a'}}`, `'target':'b','lastGood':'a','paused':false,'strategy':{'maxUnavailable':'10%'}`, "no Nodes"},
		{"master", pools, "MachineConfigPool", `'metadata':{'name':'master'},'spec':{'maxUnavailable':3}`, `'strategy':{'maxUnavailable':1}`, "one master node at a time"},
		{"deleting pool", pools, "MachineConfigPool", `'metadata':{'name':'p','deletionTimestamp':` + at("10:00") + `}`, `'paused':true`, ""},
		{"negative limit", pools, "MachineConfigPool", annotated("") + `,'spec':{'maxUnavailable':-1}`, `'frozen':true`, "is frozen"},
		{"quoted limit", pools, "MachineConfigPool", annotated("") + `,'spec':{'maxUnavailable':'3'}`, `'frozen':true`, "is frozen"},
		{"fractional limit", pools, "MachineConfigPool", annotated("") + `,'spec':{'maxUnavailable':'12.5%'}`, `'frozen':true`, "is frozen"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, warnings := dump(t, object(t, tt.apiVersion, tt.kind, tt.object))
			expectAll(t, got, tt.want)
			if !strings.Contains(warnings, tt.warning) {
				t.Errorf("warnings are %q, want %q", warnings, tt.warning)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	tests := []struct{ kind, object, want string }{
		{"MachineDeployment", `'metadata':{'name':'w'},'spec':{'strategy':{'type':'InPlace'}}`, `MachineDeployment w: the strategy type "InPlace"`},
		{"MachineDeployment", `'metadata':{'name':'w'},'spec':{'replicas':3}`, "give the merged manifest"},
		{"MachineHealthCheck", `'metadata':{'name':'h'},'spec':{'unhealthyRange':'3-5'}`, `not like "[3-5]"`},
		{"MachineHealthCheck", `'metadata':{'name':'h'},'spec':{'unhealthyRange':'[5-3]'}`, "unhealthyRange.max"},
		{"Machine", ``, "metadata.name is missing"},
		{"Machine", `'metadata':{'name':'a\u001b[2J'}`, "control character"},
	}
	for _, tt := range tests {
		if err := kube.NewDump(nil).Add(object(t, beta1, tt.kind, tt.object)); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}

func TestOtherGroupsAreNotRead(t *testing.T) {
	for _, apiVersion := range []string{"machine.sapcloud.io/v1alpha1", "cluster.k8s.io/v1alpha1", "v1"} {
		if kube.New(apiVersion, "MachineDeployment") != nil {
			t.Errorf("%s is read", apiVersion)
		}
	}
}

func TestPoolMembership(t *testing.T) {
	for labels, want := range map[string]string{
		`'worker':''`:                              `'worker'`,
		`'worker':'','gpu':''`:                     `'gpu'`,
		`'master':'','gpu':''`:                     `'master'`,
		`'master':'','gpu':'','infra':''`:          `null`,
		`'worker':'','kubernetes.io/os':'windows'`: `null`,
		`'worker':'yes'`:                           `null`,
	} {
		got, warnings := dump(t, object(t, "v1", "Node", `'metadata':{'name':'n','labels':{`+labels+`}}`),
			pool(t, "master", "master"), pool(t, "worker", "worker"), pool(t, "gpu", "gpu"), pool(t, "infra", "infra"),
			object(t, pools, "MachineConfigPool", `'metadata':{'name':'empty'},'spec':{'nodeSelector':{}}`))
		expect(t, got[len(got)-1], `'pool':`+want)
		if strings.Contains(warnings, "gpu, infra") != strings.Contains(labels, "infra") {
			t.Errorf("%s: warnings are %q", labels, warnings)
		}
	}
}
