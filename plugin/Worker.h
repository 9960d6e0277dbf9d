// The Python side, as a child process. gaus_pass/tools/plugin_server.py describes the protocol.

#ifndef GAUS_PLUGIN_WORKER_H
#define GAUS_PLUGIN_WORKER_H

#include <string>
#include <vector>

namespace gaus {

/// One entry of a reply.
struct Record {
  std::string kind, number, name, text;
};

struct Reply {
  std::vector<Record> records;
  /// Why there is no complete reply. Empty on success.
  std::string failure;
};

/// Sends one request. The first call starts the process, which serves all threads in turn.
Reply askWorker(const std::vector<std::string> &request);

} // namespace gaus

#endif // GAUS_PLUGIN_WORKER_H
