resource "aws_lb" "main" {
  idle_timeout = 90
}
