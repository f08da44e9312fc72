package testkit

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Identity is a certificate for loopback with its key, in PEM form and in files.
type Identity struct {
	Cert, Key         []byte
	CertFile, KeyFile string

	parsed *x509.Certificate
	key    *ecdsa.PrivateKey
}

// NewCA makes a certificate authority.
func NewCA(t testing.TB, name string) *Identity { return (*Identity)(nil).Issue(t, name) }

// Issue makes a certificate that serves for clients and servers.
func (ca *Identity) Issue(t testing.TB, name string) *Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, BasicConstraintsValid: true, IsCA: ca == nil,
	}
	if ca == nil {
		template.KeyUsage = x509.KeyUsageCertSign
		ca = &Identity{parsed: template, key: key}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, ca.parsed, key.Public(), ca.key)
	require.NoError(t, err)
	parsed, err := x509.ParseCertificate(certificate)
	require.NoError(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	issued := &Identity{
		Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		Key:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}), parsed: parsed, key: key,
	}
	issued.CertFile, issued.KeyFile = WriteFile(t, name+".crt", string(issued.Cert)), WriteFile(t, name+".key", string(issued.Key))
	return issued
}

// WriteFile makes a file that is deleted with the test, and gives its path.
func WriteFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
