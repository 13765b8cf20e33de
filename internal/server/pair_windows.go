package server

import (
	"errors"
	"net"
)

// socketPair is like net.Pipe but buffered, which the protocol needs when both sides send at once.
// Windows has no such call, so a port on loopback is open for a moment.
func socketPair() (net.Conn, net.Conn, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return nil, nil, err
	}
	for {
		far, err := listener.Accept()
		if err != nil {
			return nil, nil, errors.Join(err, near.Close())
		}
		if far.RemoteAddr().String() == near.LocalAddr().String() {
			return near, far, nil
		}
		far.Close()
	}
}
