/* A library that probed.cc loads while it runs. */
int in_library(int value)
{
	return value + 1;
}
