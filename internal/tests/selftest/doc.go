// Package selftest tests the suite from outside: with scenarios that must fail, and as the program that users run.
package selftest
