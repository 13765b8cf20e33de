package wire

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base32"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
)

const (
	maxLoginMessageBytes = 4096
	scramPlain           = "SCRAM-SHA-256"
	scramBound           = "SCRAM-SHA-256-PLUS" // tied to the TLS certificate
)

var (
	errLoginTimeout = pgerr.New(pgerrcode.QueryCanceled, "login took longer than the limit of %v", LoginTimeout)
	errBadSCRAM     = pgerr.New(pgerrcode.ProtocolViolation, "malformed SCRAM message")
	errNeedsTLS     = pgerr.New(pgerrcode.InvalidAuthorizationSpecification, "this server requires TLS").WithHint("Connect with sslmode=require.")
)

// logIn returns the startup parameters of a client that has proved who it is.
// They are nil after an error or a cancel request.
func (c *conn) logIn() (map[string]string, error) {
	ctx, cancel := context.WithTimeoutCause(c.server.draining, LoginTimeout, errLoginTimeout)
	defer cancel()
	startup, err := c.negotiate(ctx)
	if startup == nil {
		return nil, err
	}
	user := startup.Parameters["user"]
	switch {
	case user == "":
		return nil, pgerr.New(pgerrcode.InvalidAuthorizationSpecification, "no user name specified in startup packet")
	case c.server.tls != nil && !c.encrypted():
		return nil, errNeedsTLS
	}
	c.declineExtensions(startup)
	if err := c.authenticate(ctx, user); err != nil {
		return nil, err
	}
	rand.Read(c.cancelKey[:])
	c.out.send(&pgproto3.AuthenticationOk{})
	return startup.Parameters, nil
}

func (c *conn) encrypted() bool {
	_, ok := c.in.conn.(*tls.Conn)
	return ok
}

// negotiate answers requests for encryption until the startup message comes.
func (c *conn) negotiate(ctx context.Context) (*pgproto3.StartupMessage, error) {
	const maxMessages = 3 // GSS, TLS, startup
	for range maxMessages {
		c.in.until = ctx
		message, err := c.backend.ReceiveStartupMessage()
		if err != nil {
			return nil, receiveError(err)
		}
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			return &pgproto3.StartupMessage{ProtocolVersion: m.ProtocolVersion, Parameters: m.Parameters}, nil
		case *pgproto3.CancelRequest:
			c.server.cancel(m.ProcessID, m.SecretKey)
			return nil, nil
		case *pgproto3.SSLRequest:
			err = c.answerEncryption(ctx, c.server.tls != nil && !c.encrypted())
		default:
			err = c.answerEncryption(ctx, false)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, pgerr.New(pgerrcode.ProtocolViolation, "too many requests for encryption")
}

func (c *conn) answerEncryption(ctx context.Context, accept bool) error {
	if !accept {
		_, err := c.in.conn.Write([]byte("N"))
		return err
	}
	if _, err := c.in.conn.Write([]byte("S")); err != nil {
		return err
	}
	secure := tls.Server(c.in.conn, c.server.tls)
	c.use(secure)
	return secure.HandshakeContext(ctx)
}

// declineExtensions tells a client that asks for a later protocol to speak 3.0.
func (c *conn) declineExtensions(startup *pgproto3.StartupMessage) {
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(startup.Parameters)) {
		if strings.HasPrefix(name, "_pq_.") {
			extensions = append(extensions, name)
			delete(startup.Parameters, name)
		}
	}
	if extensions != nil || startup.ProtocolVersion != pgproto3.ProtocolVersion30 {
		c.out.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: extensions})
	}
}

// authenticate treats an unknown user like a wrong password, so that neither reveals the other.
func (c *conn) authenticate(ctx context.Context, user string) error {
	credentials, known := c.server.db.Credentials(user)
	if !known {
		credentials = c.server.decoy(user)
	}
	signature, valid, err := c.converse(ctx, credentials)
	if err != nil {
		return err
	}
	valid = valid && known
	if err := c.awaitVerdict(ctx, user, valid); err != nil {
		return err
	}
	if !valid {
		event := c.log.Warn()
		if known { // an unknown name may be a password typed in the wrong place
			event.Str("user", user)
		}
		event.Msg("login failed")
		return pgerr.New(pgerrcode.InvalidPassword, "password authentication failed for user %q", user)
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

// decoy returns credentials that look like a user's and match no password.
func (s *Server) decoy(user string) scram.StoredCredentials {
	sum := sha256.Sum256([]byte(s.decoyKey + user))
	return scram.StoredCredentials{
		KeyFactors: scram.KeyFactors{Salt: base32.StdEncoding.EncodeToString(sum[:10]), Iters: 4096},
		StoredKey:  make([]byte, sha256.Size),
	}
}

func (c *conn) converse(ctx context.Context, credentials scram.StoredCredentials) (signature string, valid bool, err error) {
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	if err != nil {
		return "", false, err
	}
	mechanisms, binding := c.mechanisms()
	conversation := verifier.NewConversationWithChannelBinding(binding)

	first, err := ask[*pgproto3.SASLInitialResponse](ctx, c, &pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms}, pgproto3.AuthTypeSASL)
	if err != nil {
		return "", false, err
	}
	challenge, err := conversation.Step(string(first.Data))
	if err != nil || !slices.Contains(mechanisms, first.AuthMechanism) {
		return "", false, errBadSCRAM
	}
	proof, err := ask[*pgproto3.SASLResponse](ctx, c, &pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, pgproto3.AuthTypeSASLContinue)
	if err != nil {
		return "", false, err
	}
	signature, err = conversation.Step(string(proof.Data))
	return signature, err == nil && conversation.Valid(), nil
}

// mechanisms offers channel binding when the certificate's kind allows it.
func (c *conn) mechanisms() ([]string, scram.ChannelBinding) {
	if c.encrypted() {
		own := &tls.ConnectionState{PeerCertificates: []*x509.Certificate{c.server.tls.Certificates[0].Leaf}}
		if binding, err := scram.NewTLSServerEndpointBinding(own); err == nil {
			return []string{scramBound, scramPlain}, binding
		}
	}
	return []string{scramPlain}, scram.ChannelBinding{}
}

func ask[Reply pgproto3.FrontendMessage](ctx context.Context, c *conn, request pgproto3.BackendMessage, kind uint32) (reply Reply, err error) {
	c.out.sendNow(request)
	c.backend.SetMaxBodyLen(maxLoginMessageBytes)
	if err := c.backend.SetAuthType(kind); err != nil {
		return reply, err
	}
	message, err := c.receive(ctx)
	if err != nil {
		return reply, err
	}
	reply, ok := message.(Reply)
	if !ok {
		return reply, errBadSCRAM
	}
	return reply, nil
}

func (c *conn) awaitVerdict(ctx context.Context, user string, valid bool) error {
	// That password is too long to guess, so nobody's guesses need keep the file's owner waiting.
	if valid && user == session.LocalUser {
		return nil
	}
	who := suspect{user: user}
	if address, ok := c.in.conn.RemoteAddr().(*net.TCPAddr); ok {
		who.host = address.IP.String()
	}
	deadline, _ := ctx.Deadline()
	turn, admitted := c.server.throttle.admit(who, valid, time.Now(), deadline)
	if !admitted {
		return pgerr.New(pgerrcode.TooManyConnections, "too many failed logins for user %q; try again later", user)
	}
	select {
	case <-time.After(time.Until(turn)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
