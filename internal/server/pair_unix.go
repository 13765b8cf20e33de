//go:build unix

package server

import (
	"errors"
	"net"
	"os"
	"syscall"
)

// socketPair is like net.Pipe but buffered, which the protocol needs when both sides send at once.
func socketPair() (net.Conn, net.Conn, error) {
	descriptors, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	var ends [2]net.Conn
	var failures [2]error
	for i, descriptor := range descriptors {
		file := os.NewFile(uintptr(descriptor), "catdb")
		ends[i], failures[i] = net.FileConn(file)
		file.Close()
	}
	return ends[0], ends[1], errors.Join(failures[:]...)
}
