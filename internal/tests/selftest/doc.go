// Package selftest tests Seatrial from the outside. It runs scenarios that must fail, and it runs the command as users do.
package selftest
