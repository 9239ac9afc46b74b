package lab

import (
	"context"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // The webhooks register conversions from it.
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	runtimev1 "sigs.k8s.io/cluster-api/api/runtime/v1beta2"
)

const version = "v1beta2"

// The fake provider's kinds. Each also has a kind of template.
var (
	fakeCluster      = schema.GroupVersionKind{Group: "infrastructure.cluster.x-k8s.io", Version: version, Kind: "FakeCluster"}
	fakeMachine      = schema.GroupVersionKind{Group: "infrastructure.cluster.x-k8s.io", Version: version, Kind: "FakeMachine"}
	fakeControlPlane = schema.GroupVersionKind{Group: "controlplane.cluster.x-k8s.io", Version: version, Kind: "FakeControlPlane"}
	fakeBootstrap    = schema.GroupVersionKind{Group: "bootstrap.cluster.x-k8s.io", Version: version, Kind: "FakeBootstrap"}
)

var kubeadmControlPlane = fakeControlPlane.GroupVersion().WithKind("KubeadmControlPlane")

// coreResources are the resources of the group cluster.x-k8s.io.
var coreResources = []string{
	"clusterclasses", "clusters", "machinedeployments", "machinedrainrules",
	"machinehealthchecks", "machinepools", "machines", "machinesets",
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		clusterv1.AddToScheme, clusterv1beta1.AddToScheme, runtimev1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}

func newObject(kind schema.GroupVersionKind) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	return object
}

func (l *Lab) installKinds(ctx context.Context) error {
	definitions, err := stockDefinitions()
	if err != nil {
		return err
	}
	for _, kind := range []schema.GroupVersionKind{fakeCluster, fakeMachine, fakeControlPlane, fakeBootstrap, kubeadmControlPlane} {
		definitions = append(definitions, fakeDefinition(kind.Group, kind.Kind), fakeDefinition(kind.Group, kind.Kind+"Template"))
	}
	for _, definition := range definitions {
		if err := l.Client.Create(ctx, &definition); err != nil {
			return err
		}
	}
	for _, definition := range definitions {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.GroupVersionKind{Group: definition.Spec.Group, Version: version, Kind: definition.Spec.Names.Kind + "List"})
		if err := await(definition.Name, func() bool { return l.Client.List(ctx, list) == nil }); err != nil {
			return err
		}
	}
	return nil
}

// stockDefinitions keeps only the current version of each kind, so that no conversion is needed.
func stockDefinitions() (definitions []apiextensionsv1.CustomResourceDefinition, err error) {
	files := []string{"runtime.cluster.x-k8s.io_extensionconfigs"}
	for _, resource := range coreResources {
		files = append(files, "cluster.x-k8s.io_"+resource)
	}
	for _, file := range files {
		documents, err := readStock[apiextensionsv1.CustomResourceDefinition]("crd/bases/" + file + ".yaml")
		if err != nil {
			return nil, err
		}
		for _, definition := range documents {
			definition.Spec.Versions = slices.DeleteFunc(definition.Spec.Versions,
				func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name != version })
			definitions = append(definitions, definition)
		}
	}
	return definitions, nil
}

func fakeDefinition(group, kind string) apiextensionsv1.CustomResourceDefinition {
	plural := strings.ToLower(kind) + "s"
	open := apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
	return apiextensionsv1.CustomResourceDefinition{
		// The label tells Cluster API which of its contracts this version keeps.
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group, Labels: map[string]string{clusterv1.GroupVersion.String(): version}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{
					Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": open, "status": open},
				}},
			}},
		},
	}
}
