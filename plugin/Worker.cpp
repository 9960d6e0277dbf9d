#include "Worker.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <mutex>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

namespace gaus {
namespace {

constexpr const char *serveFlag = "--serve-plugin=2";
constexpr const char *advice = "; put gaus-opt on PATH, or set GAUS_OPT to its path";
constexpr size_t maxReplyField = size_t(1) << 30;

class Worker {
public:
  ~Worker() { stop(); }

  Reply ask(const std::vector<std::string> &request) {
    std::lock_guard<std::mutex> lock(mutex);
    Reply reply;
    if (!channel && !(reply.failure = start()).empty())
      return reply;
    if (!send(request) || !receive(reply.records))
      return {{}, "'" + program + "' " + stop() + " before it had answered"};
    return reply;
  }

private:
  /// Returns what went wrong, if anything.
  std::string start() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
      return std::string("cannot create a socket pair: ") + strerror(errno);
    for (int end : ends)
      fcntl(end, F_SETFD, FD_CLOEXEC);
    const char *chosen = getenv("GAUS_OPT");
    bool isChosen = chosen && *chosen;
    int error = spawn(isChosen ? chosen : "gaus-opt", ends[1]);
#ifdef GAUS_OPT_FALLBACK
    if (error == ENOENT && !isChosen)
      error = spawn(GAUS_OPT_FALLBACK, ends[1]);
#endif
    close(ends[1]);
    if (error) {
      close(ends[0]);
      return "cannot start '" + program + "': " + strerror(error) + advice;
    }
    channel = fdopen(ends[0], "r");
    return {};
  }

  int spawn(const char *name, int socket) {
    program = name;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    // Whatever an adapter prints must stay out of the host's IR.
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    char *arguments[] = {const_cast<char *>(name), const_cast<char *>(serveFlag), nullptr};
    int error = posix_spawnp(&child, name, &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
  }

  /// Hangs up, which ends the process, and says how it ended.
  std::string stop() {
    if (!channel)
      return {};
    fclose(channel);
    channel = nullptr;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (WIFSIGNALED(status))
      return "was ended by signal " + std::to_string(WTERMSIG(status)) + " (" +
             strsignal(WTERMSIG(status)) + ")";
    return "exited with status " + std::to_string(WEXITSTATUS(status));
  }

  bool send(const std::vector<std::string> &fields) {
    for (const std::string &field : fields)
      if (!sendAll(std::to_string(field.size()) + ":") || !sendAll(field))
        return false;
    return true;
  }

  bool sendAll(const std::string &data) {
    for (size_t done = 0; done < data.size();) {
      // Without MSG_NOSIGNAL, a dead worker would take the host with it.
      ssize_t sent = ::send(fileno(channel), data.data() + done, data.size() - done, MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR)
        return false;
      done += sent < 0 ? 0 : sent;
    }
    return true;
  }

  bool receive(std::vector<Record> &records) {
    Record next;
    while (receive(next.kind) && receive(next.number) && receive(next.name) &&
           receive(next.text)) {
      if (next.kind == "end")
        return true;
      records.push_back(next);
    }
    return false;
  }

  bool receive(std::string &field) {
    size_t size = 0;
    if (fscanf(channel, "%10zu", &size) != 1 || size > maxReplyField || fgetc(channel) != ':')
      return false;
    field.resize(size);
    return fread(field.data(), 1, size, channel) == size;
  }

  std::mutex mutex;
  std::string program;
  pid_t child = 0;
  FILE *channel = nullptr;
};

} // namespace

Reply askWorker(const std::vector<std::string> &request) {
  static Worker worker;
  return worker.ask(request);
}

} // namespace gaus
