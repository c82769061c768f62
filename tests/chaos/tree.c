// The commands of the chaos run. Each process writes its line of /proc to NAME[.PART].pid, and then rests.
//
//   tree NAME idle                     one process
//   tree NAME hop                      one process, after five quick forks
//   tree NAME MANNER CODE [COMMAND...] a root with a child and a detached orphan, and COMMAND beside them
//
// USR1 makes a root exit with CODE. If MANNER is `stubborn`, the orphan answers TERM only by taking the
// name `signalled`. If it is `dodging`, the child answers with five quick forks, and holds NAME.lock.

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *name;
static int code;

static int create(const char *suffix) {
  char path[256];
  snprintf(path, sizeof path, "%s%s", name, suffix);
  return open(path, O_WRONLY | O_CREAT, 0644);
}

static _Noreturn void rest(const char *suffix) {
  char line[1024] = "";
  if (read(open("/proc/self/stat", O_RDONLY), line, sizeof line - 1) > 0) dprintf(create(suffix), "%s", line);
  for (;;) pause();
}

static void hop(int unused) {
  for (int count = 0; count < 5; count++)
    if (fork() > 0) _exit(0);
}

static void dodge(int number) {
  signal(number, SIG_IGN);
  hop(number);
}

static void take_note(int unused) { prctl(PR_SET_NAME, "signalled"); }

static void finish(int unused) { _exit(code); }

int main(int count, char **words) {
  name = words[1];
  const char *manner = words[2];
  if (!strcmp(manner, "idle")) rest(".pid");

  dprintf(1, "output of %s\n", name);
  int nothing = open("/dev/null", O_WRONLY);
  dup2(nothing, 1);
  dup2(nothing, 2);
  dprintf(create(".lease"), "%s\n", getenv("OSTLER_LEASE"));
  if (!strcmp(manner, "hop")) {
    hop(0);
    rest(".pid");
  }

  code = atoi(words[3]);
  signal(SIGCHLD, SIG_IGN);
  if (count > 4 && !fork()) {
    signal(SIGCHLD, SIG_DFL);
    _exit(execvp(words[4], words + 4));
  }
  if (!fork()) {
    setsid();
    if (fork()) _exit(0);
    if (!strcmp(manner, "stubborn")) signal(SIGTERM, take_note);
    rest(".orphan.pid");
  }
  if (!fork()) {
    if (!strcmp(manner, "dodging")) {
      flock(create(".lock"), LOCK_EX);
      signal(SIGTERM, dodge);
    }
    rest(".child.pid");
  }
  signal(SIGUSR1, finish);
  rest(".pid");
}
