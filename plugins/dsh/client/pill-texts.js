// The status pill's words.

parts.push(({ ctx }) => {
  const en = {
    panel: 'Machine resources',
    'grade.normal': 'Memory pressure is normal',
    'grade.warn': 'Memory is getting low',
    'grade.critical': 'Memory is critically low',
    calls: 'Heavy calls: {delayed} delayed, {denied} refused',
    memory: 'Memory',
    cpu: 'CPU',
    heap: 'JavaScript heap',
    dsh: 'DSH',
    others: 'Others',
    free: 'Free',
    idle: 'Idle',
    used: 'Used',
    collect: 'Free memory',
    collected: 'Freed {size} of heap.',
    onlyHeap: "Collects DSH's JavaScript heap. Nothing else is freed.",
  };
  /** @type {typeof en} */
  const zh = {
    panel: '本机资源',
    'grade.normal': '内存压力正常',
    'grade.warn': '内存偏紧',
    'grade.critical': '内存严重不足',
    calls: '高开销调用：已延迟 {delayed} 次，已拒绝 {denied} 次',
    memory: '内存',
    cpu: 'CPU',
    heap: 'JavaScript 堆',
    dsh: 'DSH',
    others: '其他程序',
    free: '可用',
    idle: '空闲',
    used: '已用',
    collect: '释放内存',
    collected: '已释放 {size} 堆内存。',
    onlyHeap: '仅回收 DSH 的 JavaScript 堆，不会释放其他内存。',
  };
  ctx.effect(() => ctx.locale.register('ostler.pill', { en, zh }));
});
