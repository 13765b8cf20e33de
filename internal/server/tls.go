package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"catdb/engine"
	"catdb/internal/disk"
)

const certificateYears = 10

// certificate returns the certificate that was given. Without one, a server
// that others can reach uses FILE.crt and FILE.key, made at first need and then
// kept so that clients can pin it. A loopback server has none.
func certificate(config Config, address *net.TCPAddr) (*tls.Certificate, error) {
	certFile, keyFile := config.CertFile, config.KeyFile
	switch {
	case (certFile == "") != (keyFile == ""):
		return nil, errors.New("TLS needs both a certificate and its key")
	case certFile == "" && address.IP.IsLoopback():
		return nil, nil
	case certFile == "":
		certFile, keyFile = engine.Stem(config.Path)+".crt", engine.Stem(config.Path)+".key"
		if _, err := os.Stat(certFile); errors.Is(err, fs.ErrNotExist) {
			if err := generateCertificate(certFile, keyFile); err != nil {
				return nil, fmt.Errorf("make a TLS certificate: %w", err)
			}
		}
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("load the TLS certificate %s with the key %s: %w", certFile, keyFile, err)
	}
	return &pair, nil
}

func generateCertificate(certFile, keyFile string) error {
	template, err := certificateForThisMachine()
	if err != nil {
		return err
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	// A file that is replaced would hand down its mode.
	if err := removeIfThere(keyFile); err != nil {
		return err
	}
	if err := disk.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), disk.Private); err != nil {
		return err
	}
	return disk.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), disk.Private)
}

func certificateForThisMachine() (*x509.Certificate, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: host},
		DNSNames:    []string{host, "localhost"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(certificateYears, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			template.IPAddresses = append(template.IPAddresses, network.IP)
		}
	}
	return template, err
}
