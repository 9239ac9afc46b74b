package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const loopback = "127.0.0.1"

func (l *Lab) startAPIServer(ctx context.Context) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	token := rand.Text()
	certificate, err := l.writeServerFiles(token)
	if err != nil {
		return err
	}
	l.Config = &rest.Config{
		Host: loopbackURL("https", ports[0]), BearerToken: token, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
	}
	l.Kubeconfig = l.path("admin.kubeconfig")
	etcd, peer := loopbackURL("http", ports[1]), loopbackURL("http", ports[2])
	err = errors.Join(
		l.writeKubeconfig(l.Kubeconfig, token),
		l.launch("etcd", "--data-dir=etcd", "--unsafe-no-fsync",
			"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+peer),
		l.launch("kube-apiserver", "--etcd-servers="+etcd,
			"--bind-address="+loopback, "--advertise-address="+loopback, "--secure-port="+strconv.Itoa(ports[0]),
			"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--cert-dir=certs",
			"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
			"--service-account-issuer=https://"+loopback,
			"--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
			"--service-cluster-ip-range=10.0.0.0/24", "--endpoint-reconciler-type=none", "--enable-priority-and-fairness=false",
			"--enable-admission-plugins=ValidatingAdmissionPolicy", "--disable-admission-plugins=TaintNodesByCondition",
			"--audit-policy-file=audit-policy.yaml", "--audit-log-path="+auditLog),
	)
	if err != nil {
		return err
	}
	if err := l.awaitAPIServer(ctx); err != nil {
		return err
	}
	l.Client, err = client.NewWithWatch(l.Config, client.Options{Scheme: newScheme()})
	return err
}

// writeServerFiles returns the certificate, which the webhook server presents too.
func (l *Lab) writeServerFiles(adminToken string) ([]byte, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return nil, err
	}
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "sa.key": accountKey,
		"tokens.csv":        fmt.Appendf(nil, "%s,%s,%[2]s,system:masters\n", adminToken, Admin),
		"audit-policy.yaml": []byte(auditPolicy),
	} {
		if err := os.WriteFile(l.path(name), content, 0o600); err != nil {
			return nil, err
		}
	}
	return certificate, nil
}

func (l *Lab) awaitAPIServer(ctx context.Context) error {
	clients, err := kubernetes.NewForConfig(l.Config)
	if err != nil {
		return err
	}
	answers := func(path string) bool { return clients.RESTClient().Get().AbsPath(path).Do(ctx).Error() == nil }
	var ended error
	err = await("the API server", func() bool {
		for _, p := range l.processes {
			if !p.running() {
				log, _ := os.ReadFile(l.path(p.name + ".log"))
				ended = fmt.Errorf("%s ended:\n%s", p.name, log)
				return true
			}
		}
		return answers("/readyz") && answers("/api/v1/namespaces/"+corev1.NamespaceDefault)
	})
	return errors.Join(err, ended)
}

func loopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://%s:%d", scheme, loopback, port)
}

func freePorts(n int) (ports []int, err error) {
	for range n {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		// Each stays open until the return, so that the ports differ.
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
