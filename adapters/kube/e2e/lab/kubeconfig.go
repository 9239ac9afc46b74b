package lab

import (
	"context"
	"path/filepath"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// KubeconfigFor returns the path of a kubeconfig for a ServiceAccount, which must exist.
func (l *Lab) KubeconfigFor(t testing.TB, namespace, account string) string {
	t.Helper()
	token, err := l.requestToken(t.Context(), namespace, account)
	must(t, err)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, l.writeKubeconfig(path, token))
	return path
}

func (l *Lab) requestToken(ctx context.Context, namespace, account string) (string, error) {
	const day = int64(24 * 60 * 60)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(day)}}
	owner := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}
	err := l.Client.SubResource("token").Create(ctx, owner, request)
	return request.Status.Token, err
}

func (l *Lab) writeKubeconfig(path, token string) error {
	const name = "lab"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: l.Config.Host, CertificateAuthorityData: l.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
