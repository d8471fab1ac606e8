/* The layouts are those of sflow.org's sflow_host.txt, sflow_nvml.txt, sflow_http.txt,
 * sflow_memcache.txt, sflow_application.txt and sflow_jvm.txt. */
#include "ganglia/sflow/records.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define VARIES SLOPE_BOTH
#define CONSTANT SLOPE_ZERO
#define FIELDS(table) table, sizeof(table) / sizeof *(table)

/* A tag holds the number of the enterprise that defined it above its lowest 12 bits. */
enum { JVM_TAG = 2106, HTTP_TAG = 2201, NVIDIA = 5703 << 12 };

static const struct sflow_field CPU[] = {
    {"load_one", SFLOW_REAL, "%.2f", "", "One Minute Load Average", VARIES, "load"},
    {"load_five", SFLOW_REAL, "%.2f", "", "Five Minute Load Average", VARIES, "load"},
    {"load_fifteen", SFLOW_REAL, "%.2f", "", "Fifteen Minute Load Average", VARIES, "load"},
    {"proc_run", SFLOW_COUNT, "%u", "", "Running Processes", VARIES, "process"},
    {"proc_total", SFLOW_COUNT, "%u", "", "Processes", VARIES, "process"},
    {"cpu_num", SFLOW_SHORT_COUNT, "%u", "CPUs", "CPU Count", CONSTANT},
    {"cpu_speed", SFLOW_COUNT, "%u", "MHz", "CPU Speed", CONSTANT},
    {"boottime", SFLOW_START_TIME, "%u", "s", "Last Boot Time", CONSTANT},
    {"cpu_user", SFLOW_CPU_SHARE, "%.2f", "%", "CPU User", VARIES},
    {"cpu_nice", SFLOW_CPU_SHARE, "%.2f", "%", "CPU Nice", VARIES},
    {"cpu_system", SFLOW_CPU_SHARE, "%.2f", "%", "CPU System", VARIES},
    {"cpu_idle", SFLOW_CPU_SHARE, "%.2f", "%", "CPU Idle", VARIES},
    {"cpu_wio", SFLOW_CPU_SHARE, "%.2f", "%", "CPU Waiting for I/O", VARIES},
    {"cpu_intr", SFLOW_CPU_SHARE, "%.2f", "", "CPU in Interrupts", VARIES},
    {"cpu_sintr", SFLOW_CPU_SHARE, "%.2f", "", "CPU in Soft Interrupts", VARIES},
    {"interrupts", SFLOW_RATE, "%.0f", "", "Interrupts", VARIES},
    {"contexts", SFLOW_RATE, "%.0f", "", "Context Switches", VARIES},
    {"cpu_steal", SFLOW_CPU_SHARE, "%.2f", "%", "CPU Steal", VARIES},
    {"cpu_guest", SFLOW_GUEST_SHARE, "%.2f", "%", "CPU Guest", VARIES},
    {"cpu_guest_nice", SFLOW_GUEST_SHARE, "%.2f", "%", "CPU Guest Nice", VARIES},
};

static const struct sflow_field MEMORY[] = {
    {"mem_total", SFLOW_KILOBYTES, "%.0f", "KB", "Memory Total", CONSTANT},
    {"mem_free", SFLOW_KILOBYTES, "%.0f", "KB", "Free Memory", VARIES},
    {"mem_shared", SFLOW_KILOBYTES, "%.0f", "KB", "Shared Memory", VARIES},
    {"mem_buffers", SFLOW_KILOBYTES, "%.0f", "KB", "Memory Buffers", VARIES},
    {"mem_cached", SFLOW_KILOBYTES, "%.0f", "KB", "Cached Memory", VARIES},
    {"swap_total", SFLOW_KILOBYTES, "%.0f", "KB", "Swap Space Total", CONSTANT},
    {"swap_free", SFLOW_KILOBYTES, "%.0f", "KB", "Free Swap Space", VARIES},
    {"page_in", SFLOW_RATE, "%.0f", "", "Pages Read In", VARIES},
    {"page_out", SFLOW_RATE, "%.0f", "", "Pages Written Out", VARIES},
    {"swap_in", SFLOW_RATE, "%.0f", "", "Pages Swapped In", VARIES},
    {"swap_out", SFLOW_RATE, "%.0f", "", "Pages Swapped Out", VARIES},
};

static const struct sflow_field DISK[] = {
    {"disk_total", SFLOW_GIGABYTES, "%.3f", "GB", "Total Disk Space", VARIES},
    {"disk_free", SFLOW_GIGABYTES, "%.3f", "GB", "Disk Space Available", VARIES},
    {"part_max_used", SFLOW_HUNDREDTHS, "%.2f", "%", "Fullest File System", VARIES},
    {"reads", SFLOW_RATE, "%.0f", "", "Disk Reads", VARIES},
    {"bytes_read", SFLOW_WIDE_RATE, "%.0f", "", "Bytes Read", VARIES},
    {"read_time", SFLOW_TIME_EACH, "%.2f", "mS", "Time of a Read", VARIES},
    {"writes", SFLOW_RATE, "%.0f", "", "Disk Writes", VARIES},
    {"bytes_written", SFLOW_WIDE_RATE, "%.0f", "", "Bytes Written", VARIES},
    {"write_time", SFLOW_TIME_EACH, "%.2f", "mS", "Time of a Write", VARIES},
};

static const struct sflow_field NETWORK[] = {
    {"bytes_in", SFLOW_WIDE_RATE, "%.2f", "bytes/sec", "Bytes Received", VARIES},
    {"pkts_in", SFLOW_RATE, "%.2f", "packets/sec", "Packets Received", VARIES},
    {"errs_in", SFLOW_RATE, "%.2f", "errors/sec", "Errors In", VARIES},
    {"drops_in", SFLOW_RATE, "%.2f", "drops/sec", "Drops In", VARIES},
    {"bytes_out", SFLOW_WIDE_RATE, "%.2f", "bytes/sec", "Bytes Sent", VARIES},
    {"pkts_out", SFLOW_RATE, "%.2f", "packets/sec", "Packets Sent", VARIES},
    {"errs_out", SFLOW_RATE, "%.2f", "errors/sec", "Errors Out", VARIES},
    {"drops_out", SFLOW_RATE, "%.2f", "drops/sec", "Drops Out", VARIES},
};

static const struct sflow_field HYPERVISOR[] = {
    {"vnode_cpu_speed", SFLOW_COUNT, "%u", "MHz", "Hypervisor CPU Speed", CONSTANT},
    {"vnode_cpu_num", SFLOW_COUNT, "%u", "", "Hypervisor CPUs", CONSTANT},
    {"vnode_mem_total", SFLOW_KILOBYTES, "%.0f", "KB", "Hypervisor Memory", CONSTANT},
    {"vnode_mem_free", SFLOW_KILOBYTES, "%.0f", "KB", "Hypervisor Free Memory", VARIES},
    {"vnode_domains", SFLOW_COUNT, "%u", "", "Virtual Machines", VARIES},
};

static const struct sflow_field GPU[] = {
    {"nvml_gpu_count", SFLOW_COUNT, "%u", "", "GPUs", CONSTANT},
    {"nvml_gpu_processes", SFLOW_COUNT, "%u", "", "GPU Processes", VARIES},
    {"nvml_gpu_util", SFLOW_BUSY, "%.2f", "%", "GPU Use", VARIES},
    {"nvml_gpu_rw_util", SFLOW_BUSY, "%.2f", "%", "GPU Memory Busy", VARIES},
    {"nvml_gpu_mem_total", SFLOW_KILOBYTES, "%.0f", "KB", "GPU Memory", CONSTANT},
    {"nvml_gpu_mem_free", SFLOW_KILOBYTES, "%.0f", "KB", "Free GPU Memory", VARIES},
    {"nvml_gpu_ecc_errors", SFLOW_RATE, "%.2f", "", "GPU ECC Errors", VARIES},
    {"nvml_gpu_power", SFLOW_POWER, "%.2f", "W", "GPU Power", VARIES},
    {"nvml_gpu_temperature", SFLOW_COUNT, "%u", "C", "Hottest GPU", VARIES},
    {"nvml_gpu_fan_speed", SFLOW_COUNT, "%u", "%", "Fastest GPU Fan", VARIES},
};

static const struct sflow_field VM_CPU[] = {
    {"vcpu_state", SFLOW_VM_STATE, "%s", "", "VM State", CONSTANT},
    {"vcpu_util", SFLOW_BUSY, "%.2f", "%", "VM CPU Use", VARIES},
    {"vcpu_num", SFLOW_COUNT, "%u", "", "VM CPUs", CONSTANT},
};

static const struct sflow_field VM_MEMORY[] = {
    {"vmem_util", SFLOW_SHARE_OF_NEXT, "%.2f", "%", "VM Memory Used", VARIES},
    {"vmem_total", SFLOW_KILOBYTES, "%.0f", "KB", "VM Memory", CONSTANT},
};

static const struct sflow_field VM_DISK[] = {
    {"vdisk_capacity", SFLOW_GIGABYTES, "%.3f", "GB", "VM Disk Capacity", CONSTANT},
    {"vdisk_total", SFLOW_GIGABYTES, "%.3f", "GB", "VM Disk Allocated", VARIES},
    {"vdisk_free", SFLOW_GIGABYTES, "%.3f", "GB", "VM Disk Available", VARIES},
    {"vdisk_reads", SFLOW_RATE, "%.0f", "", "VM Disk Reads", VARIES},
    {"vdisk_bytes_read", SFLOW_WIDE_RATE, "%.0f", "", "VM Bytes Read", VARIES},
    {"vdisk_writes", SFLOW_RATE, "%.0f", "", "VM Disk Writes", VARIES},
    {"vdisk_bytes_written", SFLOW_WIDE_RATE, "%.0f", "", "VM Bytes Written", VARIES},
    {"vdisk_errs", SFLOW_RATE, "%.2f", "errors/sec", "VM Disk Errors", VARIES},
};

static const struct sflow_field VM_NETWORK[] = {
    {"vbytes_in", SFLOW_WIDE_RATE, "%.2f", "bytes/sec", "VM Bytes Received", VARIES},
    {"vpkts_in", SFLOW_RATE, "%.2f", "packets/sec", "VM Packets Received", VARIES},
    {"verrs_in", SFLOW_RATE, "%.2f", "errors/sec", "VM Errors In", VARIES},
    {"vdrops_in", SFLOW_RATE, "%.2f", "drops/sec", "VM Drops In", VARIES},
    {"vbytes_out", SFLOW_WIDE_RATE, "%.2f", "bytes/sec", "VM Bytes Sent", VARIES},
    {"vpkts_out", SFLOW_RATE, "%.2f", "packets/sec", "VM Packets Sent", VARIES},
    {"verrs_out", SFLOW_RATE, "%.2f", "errors/sec", "VM Errors Out", VARIES},
    {"vdrops_out", SFLOW_RATE, "%.2f", "drops/sec", "VM Drops Out", VARIES},
};

static const struct sflow_field OLD_MEMCACHE[] = {
    {"mc_boottime", SFLOW_START_TIME, "%u", "s", "Memcached Start Time", CONSTANT},
    {"mc_rusage_user", SFLOW_RATE, "%.2f", "mS", "Memcached User Time", VARIES},
    {"mc_rusage_system", SFLOW_RATE, "%.2f", "mS", "Memcached System Time", VARIES},
    {"mc_curr_conns", SFLOW_COUNT, "%u", "", "Memcached Open Connections", VARIES},
    {"mc_total_conns", SFLOW_RATE, "%.2f", "", "Memcached Connections Opened", VARIES},
    {"mc_conn_structs", SFLOW_COUNT, "%u", "", "Memcached Connection Structures", VARIES},
    {"mc_cmd_get", SFLOW_RATE, "%.2f", "", "Memcached Gets", VARIES},
    {"mc_cmd_set", SFLOW_RATE, "%.2f", "", "Memcached Sets", VARIES},
    {"mc_cmd_flush", SFLOW_RATE, "%.2f", "", "Memcached Flushes", VARIES},
    {"mc_get_hits", SFLOW_RATE, "%.2f", "", "Memcached Get Hits", VARIES},
    {"mc_get_misses", SFLOW_RATE, "%.2f", "", "Memcached Get Misses", VARIES},
    {"mc_delete_misses", SFLOW_RATE, "%.2f", "", "Memcached Delete Misses", VARIES},
    {"mc_delete_hits", SFLOW_RATE, "%.2f", "", "Memcached Delete Hits", VARIES},
    {"mc_incr_misses", SFLOW_RATE, "%.2f", "", "Memcached Incr Misses", VARIES},
    {"mc_incr_hits", SFLOW_RATE, "%.2f", "", "Memcached Incr Hits", VARIES},
    {"mc_decr_misses", SFLOW_RATE, "%.2f", "", "Memcached Decr Misses", VARIES},
    {"mc_decr_hits", SFLOW_RATE, "%.2f", "", "Memcached Decr Hits", VARIES},
    {"mc_cas_misses", SFLOW_RATE, "%.2f", "", "Memcached CAS Misses", VARIES},
    {"mc_cas_hits", SFLOW_RATE, "%.2f", "", "Memcached CAS Hits", VARIES},
    {"mc_cas_badval", SFLOW_RATE, "%.2f", "", "Memcached CAS Mismatches", VARIES},
    {"mc_auth_cmds", SFLOW_RATE, "%.2f", "", "Memcached Log-ins", VARIES},
    {"mc_auth_errors", SFLOW_RATE, "%.2f", "", "Memcached Failed Log-ins", VARIES},
    {"mc_bytes_read", SFLOW_WIDE_RATE, "%.2f", "", "Memcached Bytes Read", VARIES},
    {"mc_bytes_written", SFLOW_WIDE_RATE, "%.2f", "", "Memcached Bytes Written", VARIES},
    {"mc_limit_maxbytes", SFLOW_LEVEL, "%.0f", "", "Memcached Byte Limit", CONSTANT},
    {"mc_accepting_conns", SFLOW_COUNT, "%u", "", "Memcached Accepts Connections", CONSTANT},
    {"mc_listen_disabled_num", SFLOW_COUNT, "%u", "", "Memcached Times at the Connection Limit",
     CONSTANT},
    {"mc_threads", SFLOW_COUNT, "%u", "", "Memcached Threads", CONSTANT},
    {"mc_conn_yields", SFLOW_RATE, "%.2f", "", "Memcached Connections Yielded", VARIES},
    {"mc_bytes", SFLOW_WIDE_LEVEL, "%.2f", "", "Memcached Bytes Held", VARIES},
    {"mc_curr_items", SFLOW_COUNT, "%u", "", "Memcached Items", VARIES},
    {"mc_total_items", SFLOW_RATE, "%.2f", "", "Memcached Items Stored", VARIES},
    {"mc_evictions", SFLOW_RATE, "%.2f", "", "Memcached Items Evicted", VARIES},
};

static const struct sflow_field MEMCACHE[] = {
    {"mc_cmd_set", SFLOW_RATE, "%.2f", "", "Memcached Sets", VARIES},
    {"mc_cmd_touch", SFLOW_RATE, "%.2f", "", "Memcached Touches", VARIES},
    {"mc_cmd_flush", SFLOW_RATE, "%.2f", "", "Memcached Flushes", VARIES},
    {"mc_get_hits", SFLOW_RATE, "%.2f", "", "Memcached Get Hits", VARIES},
    {"mc_get_misses", SFLOW_RATE, "%.2f", "", "Memcached Get Misses", VARIES},
    {"mc_delete_hits", SFLOW_RATE, "%.2f", "", "Memcached Delete Hits", VARIES},
    {"mc_delete_misses", SFLOW_RATE, "%.2f", "", "Memcached Delete Misses", VARIES},
    {"mc_incr_hits", SFLOW_RATE, "%.2f", "", "Memcached Incr Hits", VARIES},
    {"mc_incr_misses", SFLOW_RATE, "%.2f", "", "Memcached Incr Misses", VARIES},
    {"mc_decr_hits", SFLOW_RATE, "%.2f", "", "Memcached Decr Hits", VARIES},
    {"mc_decr_misses", SFLOW_RATE, "%.2f", "", "Memcached Decr Misses", VARIES},
    {"mc_cas_hits", SFLOW_RATE, "%.2f", "", "Memcached CAS Hits", VARIES},
    {"mc_cas_misses", SFLOW_RATE, "%.2f", "", "Memcached CAS Misses", VARIES},
    {"mc_cas_badval", SFLOW_RATE, "%.2f", "", "Memcached CAS Mismatches", VARIES},
    {"mc_auth_cmds", SFLOW_RATE, "%.2f", "", "Memcached Log-ins", VARIES},
    {"mc_auth_errors", SFLOW_RATE, "%.2f", "", "Memcached Failed Log-ins", VARIES},
    {"mc_threads", SFLOW_COUNT, "%u", "", "Memcached Threads", CONSTANT},
    {"mc_conn_yields", SFLOW_RATE, "%.2f", "", "Memcached Connections Yielded", VARIES},
    {"mc_listen_disabled_num", SFLOW_COUNT, "%u", "", "Memcached Times at the Connection Limit",
     CONSTANT},
    {"mc_curr_conns", SFLOW_COUNT, "%u", "", "Memcached Open Connections", VARIES},
    {"mc_rejected_conns", SFLOW_RATE, "%.2f", "", "Memcached Connections Refused", VARIES},
    {"mc_total_conns", SFLOW_RATE, "%.2f", "", "Memcached Connections Opened", VARIES},
    {"mc_conn_structs", SFLOW_COUNT, "%u", "", "Memcached Connection Structures", VARIES},
    {"mc_evictions", SFLOW_RATE, "%.2f", "", "Memcached Items Evicted", VARIES},
    {"mc_reclaimed", SFLOW_RATE, "%.2f", "", "Memcached Items Reclaimed", VARIES},
    {"mc_curr_items", SFLOW_COUNT, "%u", "", "Memcached Items", VARIES},
    {"mc_total_items", SFLOW_RATE, "%.2f", "", "Memcached Items Stored", VARIES},
    {"mc_bytes_read", SFLOW_WIDE_RATE, "%.2f", "", "Memcached Bytes Read", VARIES},
    {"mc_bytes_written", SFLOW_WIDE_RATE, "%.2f", "", "Memcached Bytes Written", VARIES},
    {"mc_bytes", SFLOW_WIDE_LEVEL, "%.2f", "", "Memcached Bytes Held", VARIES},
    {"mc_limit_maxbytes", SFLOW_WIDE_LEVEL, "%.0f", "", "Memcached Byte Limit", CONSTANT},
};

static const struct sflow_field HTTP[] = {
    {"http_meth_option", SFLOW_RATE, "%.2f", "", "HTTP OPTIONS Requests", VARIES},
    {"http_meth_get", SFLOW_RATE, "%.2f", "", "HTTP GET Requests", VARIES},
    {"http_meth_head", SFLOW_RATE, "%.2f", "", "HTTP HEAD Requests", VARIES},
    {"http_meth_post", SFLOW_RATE, "%.2f", "", "HTTP POST Requests", VARIES},
    {"http_meth_put", SFLOW_RATE, "%.2f", "", "HTTP PUT Requests", VARIES},
    {"http_meth_delete", SFLOW_RATE, "%.2f", "", "HTTP DELETE Requests", VARIES},
    {"http_meth_trace", SFLOW_RATE, "%.2f", "", "HTTP TRACE Requests", VARIES},
    {"http_meth_connect", SFLOW_RATE, "%.2f", "", "HTTP CONNECT Requests", VARIES},
    {"http_meth_other", SFLOW_RATE, "%.2f", "", "HTTP Other Requests", VARIES},
    {"http_status_1XX", SFLOW_RATE, "%.2f", "", "HTTP 1XX Answers", VARIES},
    {"http_status_2XX", SFLOW_RATE, "%.2f", "", "HTTP 2XX Answers", VARIES},
    {"http_status_3XX", SFLOW_RATE, "%.2f", "", "HTTP 3XX Answers", VARIES},
    {"http_status_4XX", SFLOW_RATE, "%.2f", "", "HTTP 4XX Answers", VARIES},
    {"http_status_5XX", SFLOW_RATE, "%.2f", "", "HTTP 5XX Answers", VARIES},
    {"http_status_other", SFLOW_RATE, "%.2f", "", "HTTP Other Answers", VARIES},
};

static const struct sflow_field HTTP_WORKERS[] = {
    {"http_workers_active", SFLOW_COUNT, "%u", "", "Busy HTTP Workers", VARIES},
    {"http_workers_idle", SFLOW_COUNT, "%u", "", "Idle HTTP Workers", VARIES},
    {"http_workers_max", SFLOW_COUNT, "%u", "", "HTTP Worker Limit", CONSTANT},
    {"http_workers_req_delayed", SFLOW_RATE, "%.2f", "", "HTTP Requests Delayed", VARIES},
    {"http_workers_req_dropped", SFLOW_RATE, "%.2f", "", "HTTP Requests Dropped", VARIES},
};

static const struct sflow_field JVM[] = {
    {"jvm_hmem_initial", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Heap Initial", VARIES},
    {"jvm_hmem_used", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Heap Used", VARIES},
    {"jvm_hmem_committed", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Heap Committed", VARIES},
    {"jvm_hmem_max", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Heap Max", VARIES},
    {"jvm_nhmem_initial", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Non-Heap Initial", VARIES},
    {"jvm_nhmem_used", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Non-Heap Used", VARIES},
    {"jvm_nhmem_committed", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Non-Heap Committed", VARIES},
    {"jvm_nhmem_max", SFLOW_WIDE_LEVEL, "%.2f", "", "JVM Non-Heap Max", VARIES},
    {"jvm_gc_count", SFLOW_RATE, "%.2f", "", "JVM Collections", VARIES},
    {"jvm_gc_cpu", SFLOW_BUSY, "%.2f", "%", "JVM Time Collecting", VARIES},
    {"jvm_cls_loaded", SFLOW_LEVEL, "%.2f", "", "JVM Classes", VARIES},
    {"jvm_cls_total", SFLOW_LEVEL, "%.2f", "", "JVM Classes Ever Loaded", VARIES},
    {"jvm_cls_unloaded", SFLOW_LEVEL, "%.2f", "", "JVM Classes Unloaded", VARIES},
    {"jvm_comp_cpu", SFLOW_BUSY, "%.2f", "%", "JVM Time Compiling", VARIES},
    {"jvm_thread_live", SFLOW_LEVEL, "%.2f", "", "JVM Threads", VARIES},
    {"jvm_thread_daemon", SFLOW_LEVEL, "%.2f", "", "JVM Daemon Threads", VARIES},
    {"jvm_thread_started", SFLOW_RATE, "%.2f", "", "JVM Threads Started", VARIES},
    {"jvm_fds_open", SFLOW_LEVEL, "%.2f", "", "JVM Open Files", VARIES},
    {"jvm_fds_max", SFLOW_LEVEL, "%.2f", "", "JVM File Limit", VARIES},
};

static const struct sflow_field JVM_CPU[] = {
    {.measure = SFLOW_COUNT},
    {"jvm_vcpu_util", SFLOW_BUSY, "%.2f", "%", "JVM CPU Use", VARIES},
};

static const struct sflow_field JVM_MEMORY[] = {
    {"jvm_vmem_util", SFLOW_SHARE_OF_NEXT, "%.2f", "%", "JVM Memory Used", CONSTANT},
    {"jvm_vmem_total", SFLOW_KILOBYTES, "%.0f", "KB", "JVM Memory", CONSTANT},
};

const struct sflow_record SFLOW_RECORDS[SFLOW_RECORD_COUNT] = {
    {2003, SFLOW_HOST, "cpu", FIELDS(CPU)},
    {2004, SFLOW_HOST, "memory", FIELDS(MEMORY)},
    {2005, SFLOW_HOST, "disk", FIELDS(DISK)},
    {2006, SFLOW_HOST, "network", FIELDS(NETWORK)},
    {2100, SFLOW_HOST, "hypervisor", FIELDS(HYPERVISOR)},
    {NVIDIA | 1, SFLOW_HOST, "nvml", FIELDS(GPU)},
    {2101, SFLOW_VM, "vm cpu", FIELDS(VM_CPU), .never_with = JVM_TAG},
    {2102, SFLOW_VM, "vm memory", FIELDS(VM_MEMORY), .never_with = JVM_TAG},
    {2103, SFLOW_VM, "vm disk", FIELDS(VM_DISK), .never_with = JVM_TAG},
    {2104, SFLOW_VM, "vm network", FIELDS(VM_NETWORK), .never_with = JVM_TAG},
    {2200, SFLOW_MEMCACHE, "memcache", FIELDS(OLD_MEMCACHE)},
    {2204, SFLOW_MEMCACHE, "memcache", FIELDS(MEMCACHE)},
    {HTTP_TAG, SFLOW_HTTP, "httpd", FIELDS(HTTP)},
    {2206, SFLOW_HTTP, "httpd", FIELDS(HTTP_WORKERS), .only_with = HTTP_TAG},
    {JVM_TAG, SFLOW_JVM, "jvm", FIELDS(JVM)},
    {2101, SFLOW_JVM, "jvm", FIELDS(JVM_CPU), .only_with = JVM_TAG},
    {2102, SFLOW_JVM, "jvm", FIELDS(JVM_MEMORY), .only_with = JVM_TAG},
};
