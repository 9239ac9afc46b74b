package lab

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func addWebhooks(m manager.Manager, workloads clustercache.ClusterCache) error {
	return errors.Join(
		(&admission.ClusterClass{Client: m.GetClient()}).SetupWebhookWithManager(m),
		(&admission.Cluster{Client: m.GetClient(), ClusterCacheReader: workloads}).SetupWebhookWithManager(m),
		(&admission.MachineDeployment{}).SetupWebhookWithManager(m),
		(&admission.MachineDrainRule{}).SetupWebhookWithManager(m),
		(&admission.MachineHealthCheck{}).SetupWebhookWithManager(m),
		(&admission.MachinePool{}).SetupWebhookWithManager(m),
		(&admission.Machine{}).SetupWebhookWithManager(m),
		(&admission.MachineSet{}).SetupWebhookWithManager(m),
	)
}

// installWebhooks points Cluster API's stock webhook configurations at the lab's server.
func (l *Lab) installWebhooks(ctx context.Context, url string) error {
	const file = "webhook/manifests.yaml"
	mutating, err := readStock[admissionv1.MutatingWebhookConfiguration](file)
	if err != nil {
		return err
	}
	validating, err := readStock[admissionv1.ValidatingWebhookConfiguration](file)
	if err != nil {
		return err
	}
	redirect := func(config *admissionv1.WebhookClientConfig) {
		*config = admissionv1.WebhookClientConfig{URL: new(url + *config.Service.Path), CABundle: l.Config.CAData}
	}
	// The file holds one configuration of each kind, and both were decoded as either.
	mutate := mutating[slices.IndexFunc(mutating, func(c admissionv1.MutatingWebhookConfiguration) bool {
		return c.Kind == "MutatingWebhookConfiguration"
	})]
	validate := validating[slices.IndexFunc(validating, func(c admissionv1.ValidatingWebhookConfiguration) bool {
		return c.Kind == "ValidatingWebhookConfiguration"
	})]
	for i := range mutate.Webhooks {
		redirect(&mutate.Webhooks[i].ClientConfig)
	}
	for i := range validate.Webhooks {
		redirect(&validate.Webhooks[i].ClientConfig)
	}
	if err := errors.Join(l.Client.Create(ctx, &validate), l.Client.Create(ctx, &mutate)); err != nil {
		return err
	}
	return await("the webhooks to supply defaults", func() bool { return l.suppliesDefaults(ctx) })
}

// suppliesDefaults probes, because the API server learns of a webhook a moment after storing it.
func (l *Lab) suppliesDefaults(ctx context.Context) bool {
	probe := &clusterv1.MachineHealthCheck{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "probe"},
		Spec:       clusterv1.MachineHealthCheckSpec{ClusterName: "probe", Selector: metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}},
	}
	return l.Client.Create(ctx, probe, client.DryRunAll) == nil && probe.Labels[clusterv1.ClusterNameLabel] != ""
}
