// forker CHAINS FORKS PAUSE [FLAGS]: starts chains of processes, each of which forks and exits after PAUSE
// microseconds. After FORKS times, the last one sleeps. Whatever happens, all are gone within 20 s.
//
// All hold a shared lock on the file `alive`, so whoever gets the lock knows that none is left.
// FLAGS: `t` ignores TERM, `s` gives every process a session of its own, and `d` forbids being inspected.

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **words) {
  int chains = atoi(words[1]), forks = atoi(words[2]), pause = atoi(words[3]);
  const char *flags = count > 4 ? words[4] : "";
  time_t end = time(NULL) + 20;
  // Those that nobody collects must not fill the machine's table.
  setrlimit(RLIMIT_NPROC, &(struct rlimit){5000, 5000});
  flock(open("alive", O_RDONLY | O_CREAT, 0600), LOCK_SH);
  close(1);
  close(2);
  if (strchr(flags, 't')) signal(SIGTERM, SIG_IGN);
  if (strchr(flags, 'd')) prctl(PR_SET_DUMPABLE, 0);

  // No chain runs before all have been started.
  int gate[2];
  char byte;
  if (pipe(gate)) return 1;
  while (chains > 0 && fork() != 0) chains--;
  close(gate[1]);
  if (chains == 0) return 0;
  if (read(gate[0], &byte, 1) != 0) return 1;

  while (forks-- > 0 && time(NULL) < end) {
    if (strchr(flags, 's')) setsid();
    if (pause > 0) usleep(pause);
    if (fork() > 0) _exit(0);
  }
  while (time(NULL) < end) sleep(1);
  return 0;
}
