package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/clusterclass"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinehealthcheck"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	topologycluster "sigs.k8s.io/cluster-api/core/reconcilers/topology/cluster"
	topologydeployment "sigs.k8s.io/cluster-api/core/reconcilers/topology/machinedeployment"
	topologyset "sigs.k8s.io/cluster-api/core/reconcilers/topology/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/feature"
	"sigs.k8s.io/cluster-api/util/index"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const managerName = "cluster-api-controller-manager"

// noMetrics turns off a listener that would otherwise open on every interface.
var noMetrics = metrics.Options{BindAddress: "0"}

// startManager stands in for Cluster API's own main, whose webhook server cannot be bound to loopback.
func (l *Lab) startManager(ctx context.Context) error {
	if err := feature.MutableGates.SetFromMap(map[string]bool{string(feature.ClusterTopology): true}); err != nil {
		return err
	}
	config, err := l.managerConfig(ctx)
	if err != nil {
		return err
	}
	ports, err := freePorts(1)
	if err != nil {
		return err
	}
	scheme := newScheme()
	m, err := manager.New(config, manager.Options{
		Scheme: scheme, Metrics: noMetrics,
		Cache:         setup.ManagerCacheOptions(scheme, managerName, "", 10*time.Minute),
		Client:        setup.ManagerClientOptions(),
		WebhookServer: webhook.NewServer(webhook.Options{Host: loopback, Port: ports[0], CertDir: l.dir}),
	})
	if err != nil {
		return err
	}
	workloads, err := addReconcilers(ctx, m)
	if err != nil {
		return err
	}
	if err := addWebhooks(m, workloads); err != nil {
		return err
	}
	go run(ctx, m)
	return l.installWebhooks(ctx, loopbackURL("https", ports[0]))
}

// managerConfig gives the manager its stock account and its stock role.
func (l *Lab) managerConfig(ctx context.Context) (*rest.Config, error) {
	roles, err := readStock[rbacv1.ClusterRole]("rbac/role.yaml")
	if err != nil {
		return nil, err
	}
	role := &roles[0]
	err = errors.Join(l.Client.Create(ctx, role), l.create(ctx, "", fmt.Sprintf(`
apiVersion: v1
kind: Namespace
metadata: {name: %[1]s}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: %[1]s, name: %[2]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[3]s}
subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[2]s}]
`, managerNamespace, managerAccount, role.Name)))
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(l.Config)
	config.UserAgent = managerName
	config.Wrap(l.shrinks.wrap)
	config.BearerToken, err = l.requestToken(ctx, managerNamespace, managerAccount)
	return config, err
}

type reconciler interface {
	SetupWithManager(context.Context, manager.Manager, controller.Options) error
}

func addReconcilers(ctx context.Context, m manager.Manager) (clustercache.ClusterCache, error) {
	secrets, err := setup.CreateSecretCachingClient(m)
	if err = errors.Join(err, index.AddDefaultIndexes(ctx, m)); err != nil {
		return nil, err
	}
	options := controller.Options{MaxConcurrentReconciles: 10}
	workloads, err := clustercache.SetupWithManager(ctx, m, clustercache.Options{
		SecretClient: secrets,
		Cache:        setup.ClusterCacheCacheOptions(),
		Client:       setup.ClusterCacheClientOptions(managerName, 100, 200),
	}, options)
	if err != nil {
		return nil, err
	}
	cached, direct := m.GetClient(), m.GetAPIReader()
	for _, r := range []reconciler{
		&cluster.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads, RemoteConnectionGracePeriod: 50 * time.Second},
		&machine.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads, RemoteConditionsGracePeriod: 5 * time.Minute},
		&machineset.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads, PreflightChecks: sets.New(clusterv1.MachineSetPreflightCheckAll)},
		&machinedeployment.Reconciler{Client: cached, APIReader: direct},
		&machinehealthcheck.Reconciler{Client: cached, ClusterCache: workloads},
		&clusterclass.Reconciler{Client: cached},
		&topologycluster.Reconciler{Client: cached, APIReader: direct, ClusterCache: workloads},
		&topologydeployment.Reconciler{Client: cached, APIReader: direct},
		&topologyset.Reconciler{Client: cached, APIReader: direct},
	} {
		if err := r.SetupWithManager(ctx, m, options); err != nil {
			return nil, err
		}
	}
	return workloads, nil
}

// run says aloud when controllers stop early, since the tests would show only a long wait.
func run(ctx context.Context, m manager.Manager) {
	if err := m.Start(ctx); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "The lab's controllers stopped:", err)
	}
}
